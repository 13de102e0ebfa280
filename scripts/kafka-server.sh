#!/usr/bin/env bash
# Runs Apache Kafka on 127.0.0.1:9092, or on KAFKA_PORT, until it is interrupted. Its data is then deleted.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"

start_kafka
echo "Kafka is listening on 127.0.0.1:$kafka_port and logging to $kafka_data/server.log. Ctrl-C stops it."
wait "$kafka_pid"
