#!/usr/bin/env bash
# Gives the same random input to each operator and to its twin in Kafka Streams, and compares the outputs.
# Usage: oracle.sh [SEED]. ORACLE_OPERATORS=sliding,lookup chooses operators by the start of their names, and
# ORACLE_CASES sets the cases for each (1000). See docs/kafka-streams.md.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

build_oracle
# Without optimization the engine takes longer than Java does.
ORACLE_SEED=${1:-1} cargo test --locked -p tidemill-engine --test oracle \
  --config profile.test.package.tidemill-engine.opt-level=1 -- --ignored --nocapture
