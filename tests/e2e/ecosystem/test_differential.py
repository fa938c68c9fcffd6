"""One seeded script of confluent-kafka calls must get the same answers from Weir and Apache Kafka.

Now and then Weir alone is flushed or killed, so its answers come from the log, from Parquet and
from recovery. test_differential_requests.py covers what no well-behaved client would send.
"""

import random

import pytest
from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import (
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    OffsetSpec,
)
from probe import NOT_YET, START_MS

from harness import Server, kafka, sql, wait_until
from harness.kafka_admin import Admin

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

SEED = 1
CALLS = 500
TOPICS = ["orders", "shop.clicks-v2", "audit"]
GROUPS = ["billing", "search"]


def random_record(rng):
    number = rng.randrange(1000)
    json = b'{"n": %d, "price":1.50,"at":"2026-01-02T03:04:05+01:00"}' % number
    value = rng.choice([json] * 4 + [b'{"n":"%d"}' % number, None, b"", rng.randbytes(40)])
    headers = [(rng.choice("ab"), rng.choice([None, b"", b"\xff"])) for _ in range(number % 3)]
    return value, rng.choice([None, b"", b"k%d" % number]), headers, START_MS + number


def script(rng):
    """Calls as a method of Caller and its arguments. Many name what does not exist.

    Seeks by time keep off the partition with transactions: Kafka finds aborted records too.
    """
    yield from (("create", topic, 2) for topic in TOPICS)
    for _ in range(CALLS):
        topic, group = rng.choice(TOPICS), rng.choice(GROUPS)
        place = (topic, rng.choice([0, 0, 0, 1, 1, 2]))
        offset = rng.randrange(rng.choice([5, 30, 100]))
        records = [random_record(rng) for _ in range(rng.randint(1, 8))]
        codec = rng.choice(["none", "gzip", "snappy", "lz4", "zstd"])
        writes = [((rng.choice(TOPICS), 0), random_record(rng)) for _ in range(rng.randint(1, 4))]
        weights = {
            20: [("produce", place, records, codec), ("consume", place, offset)],
            10: [("transact", writes, group, offset, rng.random() < 0.6), ("bounds", place)],
            6: [("seek", (topic, 1), START_MS + rng.randrange(1100)), ("committed", group)],
            5: [("commit", group, place, offset), ("create", topic, 2), ("flush", topic)],
            3: [("delete_records", place, offset), ("grow", topic, rng.randint(1, 3))],
            2: [("limit_size", topic, rng.choice(["1500", "1000000", "many"])), ("crash",)],
            4: [("produce", place, [(bytes(3000), None, [], START_MS)], "none")],
            1: [("delete", topic), ("delete_group", group)],
        }
        yield rng.choice([call for weight, calls in weights.items() for call in calls * weight])
    yield from (("flush", topic) for topic in TOPICS)
    yield from (("consume", (topic, number), -2) for topic in TOPICS for number in range(3))


def only(futures):
    [future] = futures.values()
    return future.result()


class Caller:
    """Each call returns once its effect can be seen: Apache Kafka often answers before that."""

    def __init__(self, broker):
        self.broker = broker
        self.admin = Admin(broker)

    def outcome(self, method, *arguments):
        def settled():
            try:
                return [getattr(self, method)(*arguments)]
            except KafkaException as failure:
                return None if failure.args[0].code() in NOT_YET else [failure.args[0].name()]

        return wait_until(settled, f"an answer to {method}")[0]

    def create(self, topic, partitions):
        self.admin.create(topic, partitions=partitions)

    def delete(self, topic):
        only(self.admin.client.delete_topics([topic]))
        wait_until(lambda: topic not in self.admin.topics(), "the topic to go")

        def with_offsets():
            return {name for group in GROUPS for name, _ in self.admin.group_offsets(group)}

        wait_until(lambda: topic not in with_offsets(), "its groups' offsets to go")

    def grow(self, topic, partitions):
        only(self.admin.client.create_partitions([NewPartitions(topic, partitions)]))
        wait_until(lambda: len(self.admin.end_offsets(topic)) == partitions, "the topic to grow")

    def limit_size(self, topic, size):
        entry = ConfigEntry("max.message.bytes", size, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        only(self.admin.client.incremental_alter_configs([resource]))
        wait_until(lambda: self.admin.config(topic)[entry.name] == size, "the setting to hold")

    def produce(self, place, records, codec):
        topic, partition = place
        settings = {"compression.type": codec, "allow.auto.create.topics": False}
        settings |= {"topic.metadata.propagation.max.ms": 0, "log_level": 0}
        sent = [kafka.Record(*record, partition) for record in records]
        if topic not in self.admin.topics():
            return "no such topic"
        return kafka.produce(self.broker, topic, sent, settings)

    def transact(self, writes, group, offset, commit):
        topics = sorted({topic for (topic, _), _ in writes} & self.admin.topics().keys())
        if not topics:
            return "no such topic"
        producer = kafka.producer(self.broker, {"transactional.id": "script", "log_level": 0})
        producer.init_transactions(kafka.TIMEOUT_S)
        producer.begin_transaction()
        for (topic, partition), (value, key, headers, at_ms) in writes:
            if topic in topics:
                producer.list_topics(topic, timeout=kafka.TIMEOUT_S)
                producer.produce(topic, value, key, partition, timestamp=at_ms, headers=headers)
        member = kafka.consumer(self.broker, {"group.id": group})
        position = [TopicPartition(topics[0], 0, offset)]
        producer.send_offsets_to_transaction(position, member.consumer_group_metadata())
        member.close()
        producer.flush()
        while_open = [self.admin.end_offsets(topic, committed=True) for topic in topics]
        producer.commit_transaction() if commit else producer.abort_transaction()

        def ends(committed):
            return [self.admin.end_offsets(topic, committed=committed) for topic in topics]

        wait_until(lambda: ends(committed=True) == ends(committed=False), "the markers")
        return while_open, ends(committed=True)

    def consume(self, place, offset):
        topic, partition = place
        if partition >= self.admin.topics().get(topic, 0):
            return "no such partition"
        consumer = kafka.consumer(self.broker, {"auto.offset.reset": "error", "log_level": 0})
        try:
            consumer.assign([TopicPartition(topic, partition, offset)])
            records = []
            while (got := consumer.poll(kafka.TIMEOUT_S)).error() is None:
                records.append(
                    (got.offset(), got.timestamp(), got.key(), got.value(), got.headers())
                )
            at_end = got.error().code() == KafkaError._PARTITION_EOF
            return records, got.offset() if at_end else got.error().name()
        finally:
            consumer.close()

    def bounds(self, place):
        specs = (OffsetSpec.earliest(), OffsetSpec.latest())
        return [self._list_offset(place, spec).offset for spec in specs]

    def seek(self, place, at_ms):
        found = self._list_offset(place, OffsetSpec.for_timestamp(at_ms))
        return found.offset, found.timestamp

    def delete_records(self, place, offset):
        if place[1] >= self.admin.topics().get(place[0], 0):
            return "no such partition"
        return only(
            self.admin.client.delete_records([TopicPartition(*place, offset)])
        ).low_watermark

    def commit(self, group, place, offset):
        if place[1] >= self.admin.topics().get(place[0], 0):
            return "no such partition"
        position = ConsumerGroupTopicPartitions(group, [TopicPartition(*place, offset)])
        [answer] = only(self.admin.client.alter_consumer_group_offsets([position])).topic_partitions
        if answer.error is not None:
            raise KafkaException(answer.error)
        return answer.offset

    def committed(self, group):
        asked = [ConsumerGroupTopicPartitions(group)]
        answer = only(self.admin.client.list_consumer_group_offsets(asked, require_stable=True))
        return sorted((each.topic, each.partition, each.offset) for each in answer.topic_partitions)

    def delete_group(self, group):
        if not self.committed(group):  # Weir has forgotten such a group, and Kafka may not have.
            return "no offsets"
        return only(self.admin.client.delete_consumer_groups([group]))

    def flush(self, topic):
        if isinstance(self.broker, Server) and topic in self.admin.topics():
            table = topic.replace(".", "_").replace("-", "_")
            sql.query(self.broker, f"ALTER TABLE {table} FLUSH")

    def crash(self):
        if isinstance(self.broker, Server):
            self.broker.restart(kill=True, same_ports=True)
            self.admin = Admin(self.broker)

    def _list_offset(self, place, spec):
        if place[1] >= self.admin.topics().get(place[0], 0):
            raise KafkaException(KafkaError(KafkaError._UNKNOWN_PARTITION))
        return only(self.admin.client.list_offsets({TopicPartition(*place): spec}))


def test_a_script_of_client_calls_has_the_same_outcomes(server, apache_kafka):
    ours, theirs = Caller(server), Caller(apache_kafka)
    outcomes = []
    for number, call in enumerate(script(random.Random(SEED))):
        outcomes.append(theirs.outcome(*call))
        print(number, call, "->", outcomes[-1])
        assert ours.outcome(*call) == outcomes[-1], f"call {number}: {call}"

    errors = {outcome for outcome in outcomes if isinstance(outcome, str)}
    assert errors >= {"TOPIC_ALREADY_EXISTS", "OFFSET_OUT_OF_RANGE", "MSG_SIZE_TOO_LARGE"}
