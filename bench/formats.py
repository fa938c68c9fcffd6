"""The cost of ingest in each format, for the same events."""

import io
import json
import struct
from collections.abc import Callable, Iterator
from datetime import datetime
from statistics import median
from typing import Any

import fastavro
import psutil

from bench.figures import Figure
from bench.workload import TOPIC, Workload, require_count
from harness import Server, kafka, run_weir, sql
from harness.serializers import message_class, register

MAX_RECORDS = 1_000_000  # Python encodes them, and holds them in memory.
TEXTS = ("session", "action", "url", "referrer", "country", "device")

AVRO: dict[str, Any] = {
    "type": "record",
    "name": "Click",
    "fields": [
        {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "event_id", "type": "long"},
        {"name": "user_id", "type": "long"},
        *({"name": name, "type": "string"} for name in TEXTS),
        {"name": "duration_ms", "type": "long"},
        {"name": "amount", "type": ["null", "double"], "default": None},
    ],
}
PROTOBUF = f"""syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Click {{
  google.protobuf.Timestamp ts = 1; int64 event_id = 2; int64 user_id = 3;
  {" ".join(f"string {name} = {number};" for number, name in enumerate(TEXTS, 4))}
  int64 duration_ms = 10; optional double amount = 11;
}}"""
SCHEMAS = {"Avro": (json.dumps(AVRO), "AVRO"), "Protobuf": (PROTOBUF, "PROTOBUF")}
FRAME = struct.pack(">bi", 0, 1)  # A new server's first schema.


def encoders() -> dict[str, Callable[[dict[str, Any]], bytes]]:
    avro, click = fastavro.parse_schema(AVRO), message_class("Click", {"c.proto": PROTOBUF})

    def to_avro(event: dict[str, Any]) -> bytes:
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, avro, event)
        return FRAME + payload.getvalue()

    return {
        "Avro": to_avro,
        "Protobuf": lambda event: FRAME + b"\0" + click(**event).SerializeToString(),
    }


def ingest_cpu_s(server: Server, name: str, values: list[bytes]) -> float:
    """From the first record until the last is in Parquet."""
    if name in SCHEMAS:
        register(server, f"{TOPIC}-value", *SCHEMAS[name])
    producer = kafka.producer(server, {"linger.ms": 100, "queue.buffering.max.messages": 0})
    process = psutil.Process(server.pid)
    start_s = sum(process.cpu_times()[:2])
    for value in values:
        producer.produce(TOPIC, value)
    producer.flush()
    sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
    cpu_s: float = sum(process.cpu_times()[:2]) - start_s
    require_count(name, sql.scalar(server, f"SELECT count(ts) FROM {TOPIC}"), len(values))
    return cpu_s


def formats(workload: Workload) -> Iterator[Figure]:
    """The same events as JSON, Avro and Protobuf, from the Kafka socket to Parquet"""
    records = min(workload.records, MAX_RECORDS)
    values = {"JSON": run_weir("datagen", "--count", str(records)).stdout.encode().splitlines()}
    encode = encoders()
    for line in values["JSON"]:
        event = json.loads(line)
        event["ts"] = datetime.fromisoformat(event["ts"])
        for name, encoder in encode.items():
            values.setdefault(name, []).append(encoder(event))
    yield Figure("records", records)

    # In turns, so that a change in the machine's speed falls on all.
    costs: dict[str, list[float]] = {name: [] for name in values}
    for _ in range(workload.runs):
        for name, encoded in values.items():
            with workload.server() as server:
                costs[name].append(ingest_cpu_s(server, name, encoded))
    for name, encoded in values.items():
        yield Figure(f"{name}, mean record", sum(map(len, encoded)) / records, "bytes")
        yield Figure(f"{name}, CPU per record", median(costs[name]) / records * 1e6, "µs")
    for name in encode:
        ratio = median(ours / base for ours, base in zip(costs[name], costs["JSON"], strict=True))
        yield Figure(f"{name}'s CPU over JSON's", ratio, "x", at_most=1)
