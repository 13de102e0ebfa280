#!/usr/bin/env bash
# Runs all tests, with a real Kafka broker for those that need one. Arguments go to the test programs.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

cargo test --workspace --locked --no-run
choose_kafka_port
if start_kafka; then
  KAFKA_PORT=$kafka_port cargo test --workspace --locked --no-fail-fast -- --include-ignored "$@"
else
  cargo test --workspace --locked --no-fail-fast -- "$@"
  echo "Left out for want of Kafka: the suite tests/kafka" >&2
  [[ ${CI:-} != true ]]
fi
