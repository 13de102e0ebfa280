#!/usr/bin/env bash
# Prints the committed records of result-topic with Kafka's own console consumer, until it is interrupted.
# Arguments such as "--max-messages 3" go to the consumer.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"

kafka_tool org.apache.kafka.tools.consumer.ConsoleConsumer --bootstrap-server "127.0.0.1:$kafka_port" \
  --topic result-topic --from-beginning --isolation-level read_committed "$@"
