#!/usr/bin/env bash
# Sends the lines of a file, or of stdin for "-", to input-topic with Kafka's own console producer, without keys.
# The default is the four example readings.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"

cat -- "${1:-$root/examples/readings.jsonl}" |
  kafka_tool org.apache.kafka.tools.ConsoleProducer --bootstrap-server "127.0.0.1:$kafka_port" --topic input-topic
