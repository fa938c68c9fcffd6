"""Administering topics, settings and groups, with confluent-kafka and kafka-python."""

import psycopg
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition
from confluent_kafka.admin import (
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

import kafka as kafka_python
from harness import kafka, sql, wait_until
from harness.kafka import Record
from harness.kafka_admin import Admin
from harness.kafka_messages import Connection


@pytest.fixture
def admin(shared_server):
    return Admin(shared_server)


def only(futures):
    [future] = futures.values()
    return future.result()


def edit(admin, topic, setting, value, operation=AlterConfigOpType.SET):
    entry = ConfigEntry(setting, value, incremental_operation=operation)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    only(admin.client.incremental_alter_configs([resource]))


def ask_all(admin, api, version, **fields):
    """Each broker's answer."""
    for node in admin.client.describe_cluster().result().nodes:
        with Connection(f"{node.host}:{node.port}") as broker:
            yield broker.call(api, version, **fields)


def offsets(server, topic):
    return [record.offset for record in kafka.consume(server, topic)]


def test_a_topic_is_a_table_from_creation_to_deletion(shared_server, admin, name):
    def tables():
        return sql.query(
            shared_server, "SELECT partitions FROM sys.tables WHERE topic = %s", [name]
        )

    only(admin.client.create_topics([NewTopic(name, 2)], validate_only=True))
    assert tables() == []
    admin.create(name, partitions=2)
    with pytest.raises(KafkaException, match="TOPIC_ALREADY_EXISTS"):
        admin.create(name)
    only(admin.client.create_partitions([NewPartitions(name, 3)]))
    assert kafka.produce(shared_server, name, [Record(b"x", partition=2)]) == [(2, 0)]
    with pytest.raises(KafkaException, match="INVALID_PARTITIONS"):
        only(admin.client.create_partitions([NewPartitions(name, 2)]))
    assert tables() == [(3,)]

    only(admin.client.delete_topics([name]))
    assert tables() == []
    admin.create(name, partitions=3)
    assert offsets(shared_server, name) == []


@pytest.mark.parametrize(
    ("topic", "cause"),
    [
        (NewTopic("a/b", 1), "TOPIC_EXCEPTION.*cannot name a topic"),
        (NewTopic("t", 1025), "INVALID_PARTITIONS.*1024"),
        (NewTopic("t", 1, 4), "INVALID_REPLICATION_FACTOR.*broker.*not 4"),
        (NewTopic("t", 1, config={"no.such": "1"}), "INVALID_CONFIG.*no.such"),
        (NewTopic("t", 1, config={"retention.ms": "soon"}), "INVALID_CONFIG.*whole number"),
        (NewTopic("t", 1, config={"min.insync.replicas": "2"}), "INVALID_CONFIG.*one of 1"),
    ],
    ids=["name", "partitions", "replicas", "setting", "value", "in_sync"],
)
def test_what_cannot_be_honoured_is_refused(admin, topic, cause):
    with pytest.raises(KafkaException, match=cause):
        only(admin.client.create_topics([topic]))
    assert topic.topic not in admin.topics()


@pytest.mark.filterwarnings("ignore:alter_configs")
def test_settings_change_one_by_one_or_all_at_once(admin, name):
    def shown():
        config = admin.config(name)
        return config["cleanup.policy"], config["retention.ms"]

    admin.create(name, config={"retention.ms": "5000"})
    edit(admin, name, "cleanup.policy", "compact", AlterConfigOpType.APPEND)
    assert shown() == ("delete,compact", "5000")
    with pytest.raises(KafkaException, match="INVALID_CONFIG"):
        edit(admin, name, "cleanup.policy", "shred")
    only(admin.client.alter_configs([ConfigResource("topic", name, {"cleanup.policy": "compact"})]))
    assert shown() == ("compact", "-1")


def test_retention_and_truncation_move_the_start_and_keep_the_rows(shared_server, admin, name):
    old = [Record(b'{"n":%d}' % n, timestamp_ms=1000) for n in range(3)]
    kafka.produce(shared_server, name, [*old, b'{"n":3}'])
    assert only(admin.client.delete_records([TopicPartition(name, 0, 1)])).low_watermark == 1
    assert offsets(shared_server, name) == [1, 2, 3]
    edit(admin, name, "retention.ms", "3600000")
    wait_until(
        lambda: only(admin.client.delete_records([TopicPartition(name, 0, 0)])).low_watermark == 3,
        "retention",
    )
    assert offsets(shared_server, name) == [3]
    assert sql.scalar(shared_server, f"SELECT count(*) FROM {name}") == 4


@pytest.mark.parametrize("before_compaction", ["SELECT 1", "ALTER TABLE t FLUSH"])
def test_a_consumer_reaches_the_end_of_a_compacted_topic(server, before_compaction):
    def compacted():
        edit(admin, "t", "delete.retention.ms", "0")
        return sql.scalar(server, "SELECT count(*) FROM t") == 1

    def expect_the_end():
        consumer = kafka.consumer(server)
        consumer.assign([TopicPartition("t", 0, 0)])
        record, end = consumer.poll(60), consumer.poll(60)
        assert (record.offset(), record.value(), end.offset()) == (2, b"c", 4)
        assert consumer.position([TopicPartition("t", 0)])[0].offset == 4
        consumer.close()

    admin = Admin(server)
    admin.create("t", config={"cleanup.policy": "compact"})
    pairs = [(b"a", b"k1"), (b"b", b"k2"), (b"c", b"k1"), (None, b"k2")]
    kafka.produce(server, "t", [Record(*pair) for pair in pairs])
    with pytest.raises(KafkaException, match="INVALID_RECORD"):
        kafka.produce(server, "t", [b"no key"])
    sql.query(server, before_compaction)
    wait_until(compacted, "the tombstone to go")
    expect_the_end()
    server.restart(kill=True)
    expect_the_end()
    for order in ("FLUSH", "OPTIMIZE"):
        sql.query(server, f"ALTER TABLE t {order}")
        expect_the_end()


def test_every_side_call_of_a_monitoring_tool_succeeds(shared_server, admin, name):
    kafka.produce(shared_server, name, [b"x"] * 5)
    at_3 = ConsumerGroupTopicPartitions(name, [TopicPartition(name, 0, 3)])
    only(admin.client.alter_consumer_group_offsets([at_3]))

    nodes = {f"{n.host}:{n.port}": n for n in admin.client.describe_cluster().result().nodes}
    node = nodes[shared_server.kafka]
    broker = only(admin.client.describe_configs([ConfigResource("broker", str(node.id))]))
    assert broker["auto.create.topics.enable"].value == "true"
    assert name in [group.group_id for group in admin.client.list_consumer_groups().result().valid]
    assert only(admin.client.describe_consumer_groups([name])).state.name == "EMPTY"
    assert admin.end_offsets(name)[0] - admin.group_offsets(name)[name, 0] == 2

    other = kafka_python.KafkaAdminClient(bootstrap_servers=shared_server.kafka)
    [(error, _, topics)] = other.describe_log_dirs().log_dirs
    other.close()
    assert (error, name in dict(topics)) == (0, True)
    sized = [
        (partition["PartitionIndex"], partition["PartitionSize"] > 0)
        for answer in ask_all(
            admin, "DescribeLogDirs", 3, Topics=[{"Topic": name, "Partitions": [0]}]
        )
        for partition in answer["Results"][0]["Topics"][0]["Partitions"]
    ]
    assert sized == [(0, True)]

    only(admin.client.delete_consumer_groups([name]))
    assert admin.group_offsets(name) == {}


def test_an_open_transaction_can_be_found(shared_server, admin, name):
    def ongoing():
        answers = ask_all(admin, "ListTransactions", 0, StateFilters=["Ongoing"])
        return [listed for answer in answers for listed in answer["TransactionStates"]]

    producer = kafka.producer(shared_server, {"transactional.id": name})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(name, b"x")
    assert producer.flush(60) == 0
    with Connection(shared_server.kafka) as broker:
        [listed] = ongoing()
        described = broker.call("DescribeTransactions", 0, TransactionalIds=[name, "missing"])
        found, missing = described["TransactionStates"]
        assert (listed["TransactionalId"], listed["ProducerId"]) == (name, found["ProducerId"])
        assert found["Topics"] == [{"Topic": name, "Partitions": [0]}]
        assert missing["ErrorCode"] == 105

        producer.commit_transaction()
        assert not ongoing()


def test_a_partition_named_many_times_is_answered_once_and_none_is_moving(
    shared_server, admin, name
):
    admin.create(name)
    with Connection(shared_server.kafka) as broker:
        asked = [{"Name": name, "PartitionIndexes": [0] * 1000}]
        [topic] = broker.call("OffsetFetch", 7, GroupId=name, Topics=asked)["Topics"]
        assert len(topic["Partitions"]) == 1
        assert broker.call("ListPartitionReassignments", 0, Topics=None)["Topics"] == []


def test_added_partitions_count_toward_the_limit_until_their_table_is_dropped(server):
    with sql.connect(server) as connection:
        for number in range(99):
            connection.execute(f"CREATE TABLE t{number} WITH (partitions = 1000)")
        connection.execute("CREATE TABLE grown WITH (partitions = 1)")
    admin = Admin(server)
    only(admin.client.create_partitions([NewPartitions("grown", 1000)]))

    for _ in range(2):
        with pytest.raises(psycopg.Error, match="this would make 100001"):
            sql.query(server, "CREATE TABLE more WITH (partitions = 1)")
        server.restart(kill=True)
    sql.query(server, "DROP TABLE grown; CREATE TABLE more WITH (partitions = 1000)")


def test_no_way_of_making_partitions_passes_their_limit(server):
    with sql.connect(server) as connection:
        for number, partitions in enumerate([1000] * 99 + [999]):
            connection.execute(f"CREATE TABLE t{number} WITH (partitions = {partitions})")
    kafka.produce(server, "last", [b"fits"])

    admin = Admin(server)
    with pytest.raises(psycopg.Error, match="all tables together may have 100000 partitions"):
        sql.query(server, "CREATE TABLE more (n INT)")
    asked_for = kafka.producer(server).list_topics("more", timeout=60).topics["more"]
    assert asked_for.error.name() == "POLICY_VIOLATION"
    with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
        admin.create("more")
    with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
        only(admin.client.create_partitions([NewPartitions("last", 2)]))

    sql.query(server, "DROP TABLE t0")
    kafka.produce(server, "more", [b"x"])
    server.kill()
