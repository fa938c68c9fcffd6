"""A Kafka source that mirrors a real Apache Kafka broker."""

import subprocess
import threading

import psycopg
import pytest
from confluent_kafka import KafkaException

from harness import kafka, sql, wait_until
from harness.apache_kafka import ApacheKafka, free_addresses
from harness.kafka_admin import Admin

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

PASSWORD = "correct-horse"
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}


def placed(broker, topic):
    return [(record.partition, record.offset, record) for record in kafka.consume(broker, topic)]


def transact(broker, done):
    """Every third transaction aborts, and so may those that a crash cuts short."""
    number = 0
    while not done.is_set():
        producer = kafka.producer(broker, {"transactional.id": "shop", "log_level": 0})
        try:
            producer.init_transactions(kafka.TIMEOUT_S)
            while not done.wait(0.02):
                number += 1
                producer.begin_transaction()
                for line in range(6):
                    value = b'{"n": %d, "line": %d}' % (number, line)
                    producer.produce("orders", value, partition=line % 3, headers=[("n", b"\xff")])
                producer.flush(kafka.TIMEOUT_S)
                end = producer.commit_transaction if number % 3 else producer.abort_transaction
                end(kafka.TIMEOUT_S)
        except KafkaException:
            continue


def compact(broker):
    def has_gaps():
        kafka.produce(
            broker, "users", [kafka.Record(b'{"v": 1}', b"k%d" % (n % 7)) for n in range(50)]
        )
        kafka.produce(broker, "users", [kafka.Record(b"{}", b"once%d" % len(seen))])
        seen.append(None)
        kept = kafka.consume(broker, "users")
        return len(seen) > 2 and len(kept) < kept[-1].offset - 100

    seen = []
    wait_until(has_gaps, "Kafka to compact the topic", timeout_s=120)


def read_as_group(broker, count):
    settings = {
        "group.id": "billing",
        "auto.offset.reset": "earliest",
        "enable.partition.eof": False,
    }
    member = kafka.consumer(broker, settings)
    member.subscribe(["orders"])
    places = []
    while len(places) < count:
        message = member.poll(kafka.TIMEOUT_S)
        assert message is not None
        if message.error() is None:
            places.append((message.partition(), message.offset()))
    member.commit(asynchronous=False)
    member.close()
    return places


def test_transactions_and_compaction_survive_kills_and_a_group_moves(server, tmp_path):
    def rows():
        return sql.scalar(server, "SELECT count(*) FROM orders")

    with ApacheKafka(tmp_path / "apache", {"log.cleaner.backoff.ms": 100}) as broker:
        Admin(broker).create("orders", partitions=3)
        Admin(broker).create("users", config=COMPACTED)
        compact(broker)
        sql.query(
            server,
            "CREATE SOURCE legacy FROM KAFKA "
            f"(brokers = '{broker.kafka}', topics = 'orders, users')",
        )
        done = threading.Event()
        writer = threading.Thread(target=transact, args=(broker, done))
        writer.start()
        try:
            for victim in (server, broker, server, server, broker, server):
                wait_until(lambda had=rows(): rows() > had + 60, "more rows", 180)  # noqa: B008
                victim.kill()
                victim.start()
        finally:
            done.set()
            writer.join()

        before_the_move = read_as_group(broker, 100)
        ends = Admin(broker).end_offsets("orders", "users")
        admin = Admin(server)
        wait_until(lambda: admin.end_offsets("orders", "users") == ends, "the mirror to catch up")
        orders = placed(broker, "orders")
        assert placed(server, "orders") == orders
        assert (
            sql.query(server, "SELECT n FROM orders GROUP BY n HAVING n % 3 = 0 OR count(*) <> 6")
            == []
        )

        # Each side compacts on its own, so they agree on each key's last record.
        def latest(side):
            return {place[2].key: place for place in placed(side, "users")}

        assert latest(server) == latest(broker)
        sql.query(server, "DROP SOURCE legacy")

    after_the_move = read_as_group(server, len(orders) - 100)
    assert sorted(before_the_move + after_the_move) == [place[:2] for place in orders]


def test_tls_and_sasl_with_no_secret_shown(server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kafka"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    store = tmp_path / "store.pem"
    store.write_text(key.read_text() + certificate.read_text())
    [secure] = free_addresses(1)
    login = (
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="{PASSWORD}";'
    )
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }

    def create(password, authority):
        sql.query(
            server,
            f"CREATE SOURCE legacy FROM KAFKA (brokers = '{secure}', topics = 't', "
            f"security_protocol = 'sasl_ssl', sasl_username = 'weir', sasl_password = '{password}'"
            + (f", ssl_ca = '{certificate.read_text()}')" if authority else ")"),
        )

    with ApacheKafka(tmp_path / "apache", settings, listeners=[f"SASL_SSL://{secure}"]) as broker:
        Admin(broker).create("t")
        kafka.produce(broker, "t", ['{"n": 1}'])
        with pytest.raises(psycopg.Error, match="certificate verify failed"):
            create(PASSWORD, authority=False)
        with pytest.raises(psycopg.Error, match="Invalid username or password") as refusal:
            create(PASSWORD + "?", authority=True)
        create(PASSWORD, authority=True)
        wait_until(lambda: sql.scalar(server, "SELECT count(*) FROM t") == 1, "the record")
    wait_until(lambda: sql.scalar(server, "SELECT error FROM sys.sources"), "the failure to show")
    assert PASSWORD not in f"{refusal.value} {sql.query(server, 'FROM sys.sources')} {server.log()}"
