"""Real Kafka clients while a node, S3 or PostgreSQL goes away."""

import json
import time

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from harness import kafka, sql, wait_until
from harness.kafka_admin import Admin
from harness.kafka_coordinators import key_on
from harness.kafka_wire import Wire, batch
from harness.postgres_server import PostgresServer
from harness.s3 import Minio

pytestmark = pytest.mark.long

PARTITIONS = 6
RESUMES_WITHIN_S = 10


class Stream:
    """An idempotent producer with the client's own defaults, which numbers its records."""

    def __init__(self, cluster, topic):
        self.client = Producer({"bootstrap.servers": cluster.kafka, "enable.idempotence": True})
        self.topic = topic
        self.sent = 0
        self.errors = []

    def send(self, rounds=1):
        """One record to each partition in a round, and in a batch of its own."""
        for _ in range(rounds):
            for partition in range(PARTITIONS):
                value = b'{"n":%d}' % self.sent
                self.client.produce(self.topic, value, partition=partition, on_delivery=self._note)
                self.sent += 1
            self.client.flush(0.02)

    def finish(self):
        assert (self.client.flush(120), self.errors) == (0, [])

    def expect_in(self, node, topic):
        numbers = [json.loads(record.value)["n"] for record in kafka.consume(node, topic)]
        assert numbers == sorted(range(self.sent), key=lambda n: n % PARTITIONS)
        assert sql.scalar(node, f"SELECT count(*) FROM {topic}") == self.sent

    def _note(self, error, _):
        if error is not None:
            self.errors.append(error)


class Copier:
    """Copies `input` to `output` exactly once, as a member of a group."""

    def __init__(self, cluster, group, transactional_id, protocol):
        common = {"bootstrap.servers": cluster.kafka}
        reading = {"group.id": group, "group.protocol": protocol, "auto.offset.reset": "earliest"}
        self.consumer = Consumer(common | reading | {"enable.auto.commit": False})
        self.consumer.subscribe(["input"])
        # librdkafka may wait for a coordinator that has left until some connection closes.
        writing = {"transactional.id": transactional_id, "connections.max.idle.ms": 2000}
        self.producer = Producer(common | writing)
        self.producer.init_transactions(60)
        self.copied = 0

    def step(self):
        messages = [m for m in self.consumer.consume(1000, 0.05) if not m.error()]
        if not messages:
            return self.copied
        ends = {m.partition(): m.offset() + 1 for m in messages}
        self.producer.begin_transaction()
        try:
            for message in messages:
                self.producer.produce("output", message.value(), partition=message.partition())
            self.producer.send_offsets_to_transaction(
                [TopicPartition("input", *end) for end in ends.items()],
                self.consumer.consumer_group_metadata(),
            )
            self.producer.commit_transaction()
            self.copied += len(messages)
        except KafkaException as failure:
            if not failure.args[0].txn_requires_abort():
                raise
            self.producer.abort_transaction()
            # A new assignment starts from the committed offsets.
            self.consumer.unsubscribe()
            self.consumer.subscribe(["input"])
        return self.copied


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_pipeline_goes_on_exactly_once_after_losing_its_coordinators(cluster, protocol):
    lost, survivor, _ = cluster.nodes
    Admin(survivor).create("input", "output", partitions=PARTITIONS)
    stream = Stream(cluster, "input")
    copier = Copier(cluster, key_on(cluster, lost, "g"), key_on(cluster, lost, "t"), protocol)

    def copy_all():
        def step():
            stream.client.poll(0)
            return copier.step() == stream.sent

        wait_until(step, "the copy to be complete")

    stream.send(5)
    copy_all()
    stream.send()
    lost.kill()
    lost_at = time.monotonic()
    stream.send(5)
    copy_all()
    assert time.monotonic() - lost_at < RESUMES_WITHIN_S

    # Partitions and coordinators move back while records flow.
    lost.start()
    for _ in range(10):
        stream.send()
        copier.step()
    copy_all()
    stream.finish()
    copier.consumer.close()
    stream.expect_in(survivor, "output")


def test_a_consumer_neither_repeats_nor_skips_as_leaders_change(cluster):
    def read_all():
        def step():
            for message in consumer.consume(1000, 0.02):
                assert message.error() is None
                read.append(json.loads(message.value())["n"])
            return len(read) >= stream.sent

        stream.send(3)
        stream.finish()
        wait_until(step, "all records")

    Admin(cluster).create("t", partitions=PARTITIONS)
    stream, read = Stream(cluster, "t"), []
    consumer = Consumer(
        {"bootstrap.servers": cluster.kafka, "group.id": "unused", "auto.offset.reset": "error"}
    )
    consumer.assign([TopicPartition("t", partition, 0) for partition in range(PARTITIONS)])
    read_all()
    for node in cluster.nodes:
        node.stop()
        read_all()
        node.start()
    consumer.close()
    assert sorted(read) == list(range(stream.sent))


@pytest.mark.parametrize("away", ["s3", "postgres"])
def test_an_idempotent_producer_comes_through_an_outage(start_cluster, away):
    with Minio() as minio, PostgresServer(fsync="off") as postgres:
        cluster = start_cluster(minio=minio, postgres=postgres)
        storage = minio if away == "s3" else postgres
        Admin(cluster).create("known", "new", "probe", partitions=PARTITIONS)
        known, new = Stream(cluster, "known"), Stream(cluster, "new")
        known.send(3)
        known.finish()
        # The second has its id and its leaders, and its very first batches are refused.
        for _ in range(2):
            new.client.list_topics("new", timeout=60)

        storage.kill()
        for _ in range(10):
            known.send()
            new.send()
        with Wire(cluster.nodes[0]) as wire:
            assert wire.produce("probe", batch([b"x"])).error == KafkaError.KAFKA_STORAGE_ERROR
        storage.start()

        for stream in (known, new):
            stream.send(3)
            stream.finish()
            stream.expect_in(cluster.nodes[1], stream.topic)
        assert kafka.consume(cluster.nodes[2], "probe") == []
        for node in cluster.nodes:
            node.stop()
