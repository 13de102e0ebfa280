"""Writes readings and reads results with Confluent's own client.

Usage: peer.py produce|consume avro|json|protobuf prefix|header BROKERS REGISTRY_URL TOPIC
Each line of stdin or stdout is an id, nanoseconds, a position, and for a result its nanoseconds.
The schemas are those of the test vectors, so nothing here comes from the code under test.
"""

import base64
import json
import sys
from decimal import Decimal
from pathlib import Path

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, duration_pb2, message_factory, timestamp_pb2  # noqa: F401

VECTORS = Path(__file__).parents[2] / "serde-formats/sensors/tests/vectors/registry.json"
SCHEMAS = {entry["id"]: entry for entry in json.loads(VECTORS.read_text())}
POSITIONS = ["off", "on"]
GIGA = 10**9


def message_class(name):
    pool = descriptor_pool.Default()
    for schema_id in (31, 32):
        pool.AddSerializedFile(base64.b64decode(SCHEMAS[schema_id]["schema_serialized"]))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"fillmore_labs.kafka.sensors.proto.v1.{name}"))


def writer(kind, registry, conf):
    """Returns a serializer, and a function that makes its input."""
    if kind == "avro":
        # This schema has fields that ours lacks, so it must be resolved.
        def record(sensor, nanos, position):
            reading = {"time": nanos, "position": position.upper()}
            return {"tags": {"a": [1.5]}, "mac": b"123456", "id": sensor, "reading": reading}

        return AvroSerializer(registry, SCHEMAS[100001]["schema"], conf=conf), record
    if kind == "json":

        def document(sensor, nanos, position):
            return {"id": sensor, "time": nanos / GIGA, "position": position}

        return JSONSerializer(SCHEMAS[22]["schema"], registry, conf=conf), document
    state = message_class("SensorState")

    def message(sensor, nanos, position):
        time = {"seconds": nanos // GIGA, "nanos": nanos % GIGA}
        return state(id=sensor, reading={"time": time, "position": POSITIONS.index(position) + 1})

    return ProtobufSerializer(state, registry, conf), message


def reader(kind, registry):
    """Returns a deserializer, and a function that takes its output apart."""
    if kind == "avro":
        return AvroDeserializer(registry), lambda it: (
            it["id"], it["reading"]["time"], it["reading"]["position"].lower(), it["duration"]
        )
    if kind == "json":
        return JSONDeserializer(None, schema_registry_client=registry), lambda it: (
            it["id"], int(Decimal(str(it["time"])) * GIGA), it["position"], int(Decimal(str(it["duration"])) * GIGA)
        )
    return ProtobufDeserializer(message_class("StateDuration"), schema_registry_client=registry), lambda it: (
        it.id, it.reading.time.ToNanoseconds(), POSITIONS[it.reading.position - 1], it.duration.ToNanoseconds()
    )


def produce(kind, framing, brokers, registry, topic):
    framer = header_schema_id_serializer if framing == "header" else prefix_schema_id_serializer
    serialize, make = writer(kind, registry, {"schema.id.serializer": framer})
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    for line in sys.stdin:
        sensor, nanos, position = line.split()
        context = SerializationContext(topic, MessageField.VALUE, [])
        value = serialize(make(sensor, int(nanos), position), context)
        producer.produce(topic, key=sensor, value=value, headers=context.headers)
    assert producer.flush(60) == 0


def consume(kind, framing, brokers, registry, topic):
    deserialize, fields = reader(kind, registry)
    settings = {"group.id": topic, "auto.offset.reset": "earliest", "enable.partition.eof": True}
    consumer = Consumer({"bootstrap.servers": brokers, **settings})
    unfinished = set(consumer.list_topics(topic, 60).topics[topic].partitions)
    consumer.subscribe([topic])
    while unfinished:
        record = consumer.poll(60)
        if record.error():
            unfinished.remove(record.partition())
        else:
            assert bool(record.headers()) == (framing == "header")
            context = SerializationContext(topic, MessageField.VALUE, record.headers())
            print(*fields(deserialize(record.value(), context)))
    consumer.close()


if __name__ == "__main__":
    action, kind, framing, brokers, url, topic = sys.argv[1:]
    {"produce": produce, "consume": consume}[action](kind, framing, brokers, SchemaRegistryClient({"url": url}), topic)
