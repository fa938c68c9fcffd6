"""Producing and consuming with confluent-kafka and kafka-python."""

import json
import random
import time

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition

import kafka as kafka_python
from harness import kafka, sql
from harness.kafka import Record
from harness.kafka_admin import Admin
from harness.kafka_wire import Wire, compression_of

CODECS = {"gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
EVENTS = [json.dumps({"n": n, "text": "compressible " * 9}).encode() for n in range(200)]
LARGE = {"message.max.bytes": 8 << 20}


def compression_on_server(server, topic):
    with Wire(server) as wire:
        return compression_of(wire.fetch(topic, len(EVENTS) // 2)[1])


@pytest.mark.parametrize("codec", CODECS)
def test_librdkafka_compresses(shared_server, name, codec):
    kafka.produce(shared_server, name, EVENTS, {"compression.type": codec, "linger.ms": 100})
    assert compression_on_server(shared_server, name) == CODECS[codec]
    assert [record.value for record in kafka.consume(shared_server, name)] == EVENTS
    assert sql.scalar(shared_server, f"SELECT sum(n) FROM {name}") == sum(range(200))


@pytest.mark.parametrize("codec", CODECS)
def test_kafka_python_compresses_and_reads_in_a_group(shared_server, name, codec):
    producer = kafka_python.KafkaProducer(
        bootstrap_servers=shared_server.kafka,
        compression_type=codec,
        enable_idempotence=True,
        linger_ms=100,
    )
    sent = [producer.send(name, event) for event in EVENTS]
    assert [future.get(60).offset for future in sent] == list(range(200))
    producer.close()
    assert compression_on_server(shared_server, name) == CODECS[codec]

    consumer = kafka_python.KafkaConsumer(
        name, bootstrap_servers=shared_server.kafka, group_id=name, auto_offset_reset="earliest"
    )
    assert [next(consumer).value for _ in EVENTS] == EVENTS
    consumer.close()
    assert Admin(shared_server).group_offsets(name) == {(name, 0): 200}


@pytest.mark.parametrize("first", [b'{"n": 1}', b"raw"])
def test_odd_records_come_back_byte_for_byte(server, first):
    noise = random.Random(1).randbytes(4 << 20)
    blanks = [None, b"", b"\0\xff"]
    records = [
        Record(first, timestamp_ms=1),
        *(Record(value, key, timestamp_ms=2) for value in blanks for key in blanks),
        Record(
            b"{}", headers=[("h", b"1"), ("h", None), ("h", b""), ("é", b"\xff")], timestamp_ms=9
        ),
        Record(noise, timestamp_ms=3),
        Record(b'{"n":2,"text":"%s"}' % noise[: 2 << 20].hex().encode(), timestamp_ms=4),
        Record(b'{ "n" : 1.50e0 }\n', timestamp_ms=4_000_000_000_000),
    ]
    kafka.produce(server, "t", records, LARGE)
    assert kafka.consume(server, "t") == records
    server.restart(kill=True)
    assert kafka.consume(server, "t") == records
    sql.query(server, "ALTER TABLE t FLUSH")
    server.restart()
    assert kafka.consume(server, "t") == records


def test_partitions_that_share_files_replay_apart(server):
    Admin(server).create("t", partitions=8)
    choose = random.Random(2)
    records = [
        Record(b'{"n":%d}' % n if n % 50 != 49 else b"bad", None, (), n + 1, choose.randrange(8))
        for n in range(30_000)
    ]
    for start in range(0, len(records), 10_000):
        kafka.produce(server, "t", records[start : start + 10_000])
        sql.query(server, "ALTER TABLE t FLUSH")
    sql.query(server, "ALTER TABLE t OPTIMIZE")
    server.restart()
    read = kafka.consume(server, "t", {"max.partition.fetch.bytes": 10_000})
    assert read == sorted(records, key=lambda record: record.partition)


def test_gaps_carry_a_consumer_to_the_end(shared_server, name):
    kafka.produce(shared_server, name, EVENTS)
    sql.query(shared_server, f"DELETE FROM {name} WHERE n NOT IN (3, 7)")
    assert [record.offset for record in kafka.consume(shared_server, name)] == [3, 7]
    assert kafka.consume(shared_server, name, offset=8) == []

    consumer = kafka_python.KafkaConsumer(bootstrap_servers=shared_server.kafka)
    partition = kafka_python.TopicPartition(name, 0)
    consumer.assign([partition])
    consumer.seek(partition, 8)
    while consumer.position(partition) < 200:
        assert not consumer.poll(100)
    consumer.close()


def test_rows_written_by_sql_are_records(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    kafka.produce(shared_server, name, [b'{"n": 1}'])
    sql.query(shared_server, f"INSERT INTO {name} VALUES (2)")
    kafka.produce(shared_server, name, [b'{"n": 3}'])
    assert [json.loads(r.value)["n"] for r in kafka.consume(shared_server, name)] == [1, 2, 3]


def test_seeks_by_time(shared_server, name):
    kafka.produce(shared_server, name, [Record(b"x", timestamp_ms=t) for t in (10, 30, 20)])
    sql.query(shared_server, f"ALTER TABLE {name} FLUSH")
    kafka.produce(shared_server, name, [Record(b"x", timestamp_ms=40)])
    consumer = kafka.consumer(shared_server)
    found = [consumer.offsets_for_times([TopicPartition(name, 0, t)]) for t in (1, 15, 31, 41)]
    assert [partition.offset for [partition] in found] == [0, 1, 3, -1]
    assert consumer.get_watermark_offsets(TopicPartition(name, 0)) == (0, 4)
    consumer.close()


def test_a_table_that_rejects_tells_the_producer_and_the_log_why(server):
    sql.query(server, "CREATE TABLE t (n BIGINT) WITH (on_error = 'reject')")
    with pytest.raises(KafkaException, match="INVALID_RECORD"):
        kafka.produce(server, "t", [b'{"n": "seven"}'])
    assert "seven" in server.log()

    producer = kafka_python.KafkaProducer(bootstrap_servers=server.kafka)
    with pytest.raises(kafka_python.errors.InvalidRecordError, match="eight"):
        producer.send("t", b'{"n": "eight"}').get(60)
    producer.close()
    assert kafka.produce(server, "t", [b'{"n": 9}']) == [(0, 0)]


@pytest.mark.parametrize("topic", ["shop_orders", "Shop.Orders", "no spaces", ".."])
def test_a_name_that_clashes_or_is_illegal_is_refused(shared_server, topic):
    kafka.produce(shared_server, "shop.orders", [b"x"])
    described = kafka.producer(shared_server).list_topics(topic, timeout=60).topics[topic]
    assert described.error.code() == KafkaError.TOPIC_EXCEPTION


def test_a_topic_can_limit_batches_and_stamp_them(shared_server, name):
    config = {"max.message.bytes": "1000", "message.timestamp.type": "LogAppendTime"}
    Admin(shared_server).create(name, config=config)
    with pytest.raises(KafkaException, match="MSG_SIZE_TOO_LARGE"):
        kafka.produce(shared_server, name, [bytes(1000)])
    before_ms = int(time.time() * 1000)
    kafka.produce(shared_server, name, [Record(b"x", timestamp_ms=1)])
    [record] = kafka.consume(shared_server, name)
    assert record.timestamp_ms >= before_ms
    assert (
        sql.scalar(shared_server, f"SELECT epoch_ms(__timestamp) FROM {name}")
        == record.timestamp_ms
    )
