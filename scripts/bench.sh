#!/usr/bin/env bash
# Runs jobs and their Kafka Streams twins in turn on a fresh broker, and compares them.
# Usage: bench.sh [throughput | large-state | restore | latency | operators] [OPTIONS]. For the options, pass --help.
# It needs Linux, about 10 GB of disk and an otherwise idle machine.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

cargo build --release --locked -p sensors -p versus
baseline=$target/kafka-streams
fetch_jars "$root/benches/kafka-streams/pom.xml" "$baseline"
"${java}c" --release 17 -cp "$baseline/*" -d "$baseline" benches/kafka-streams/src/main/java/*.java

choose_kafka_port
# The delay is Kafka's own default. Without it the thread that joins first gets a head start, and the other finishes alone.
# The cleaner would take CPU from whichever job runs when it wakes, to compact what may be the other's changelog.
kafka_settings='group.initial.rebalance.delay.ms=3000
log.cleaner.enable=false' start_kafka
"$java" -version 2>&1 | head -n 1
"$target/release/versus" --brokers "127.0.0.1:$kafka_port" --programs "$target/release" \
  --java "$java" --classpath "$baseline:$baseline/*" "${@:-throughput}"
