#!/usr/bin/env bash
# Runs all tests, with a real Kafka broker for those that need one. Arguments go to the test programs.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

cargo test --workspace --locked --no-run

# Confluent's Python client is the peer that the Confluent formats are checked against.
fetch_python() {
  local wanted=tests/python/requirements.txt
  cmp -s "$wanted" "$venv/requirements.txt" ||
    { python3 -m venv --clear "$venv" && "$venv/bin/pip" install -q -r "$wanted" && cp "$wanted" "$venv"; }
}

venv=$target/python
flags=(--include-ignored)
left_out=
choose_kafka_port
if ! start_kafka; then
  flags=()
  left_out="the suite tests/kafka and the oracle, for want of Kafka"
else
  build_oracle
  if ! fetch_python; then
    flags+=(--skip python)
    left_out="the suite tests/kafka/python.rs, for want of Python's confluent-kafka"
  fi
fi

ORACLE_CASES=${ORACLE_CASES:-25} KAFKA_PORT=$kafka_port TEST_PYTHON=$venv/bin/python \
  cargo test --workspace --locked --no-fail-fast -- ${flags[@]+"${flags[@]}"} "$@"
if [[ -n $left_out ]]; then
  echo "Left out: $left_out" >&2
  [[ ${CI:-} != true ]]
fi
