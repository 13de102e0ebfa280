#!/usr/bin/env bash
# Prints the committed records of result-topic with Kafka's own console consumer, until it is interrupted.
# Arguments such as "--max-messages 3" or "--topic other" go to the consumer.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"

[[ " $* " == *" --topic"* ]] || set -- --topic result-topic "$@"
kafka_tool org.apache.kafka.tools.consumer.ConsoleConsumer --bootstrap-server "127.0.0.1:$kafka_port" \
  --from-beginning --isolation-level read_committed "$@"
