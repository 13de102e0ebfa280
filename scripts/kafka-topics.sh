#!/usr/bin/env bash
# Creates input-topic and result-topic. Given arguments, it is Kafka's own topic tool for the local broker.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"

topics() {
  kafka_tool org.apache.kafka.tools.TopicCommand --bootstrap-server "127.0.0.1:$kafka_port" "$@"
}

if (($# > 0)); then
  topics "$@"
else
  topics --create --if-not-exists --partitions 4 --topic input-topic
  topics --create --if-not-exists --partitions 4 --topic result-topic
fi
