"""What each page's examples take for granted: tables, files and other servers.

A scene is named for a page, or for one section of it as `page#anchor`. A page with none starts
from an empty server.
"""

import gzip
import json
import shutil
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import kafka, lake, sql, wait_until
from harness.manual import pages
from harness.postgres_server import PostgresServer
from harness.reader import Enough, Reader
from harness.s3 import Minio, aws_environment
from harness.security import LockedServer, make_certificate
from harness.spark_jobs import SPARK_SUBMIT, configure
from harness.storage import new_database

SCENES = {}
LONG = {"sources", "storage", "cluster", "cluster#from-a-single-server", "spark"}

CLICKS = "CREATE TABLE clicks AS SELECT i AS user_id, '/' || i AS url FROM range(20) t(i)"
ORDERS = """CREATE TABLE orders AS
    SELECT 1 AS customer, 7::BIGINT AS item, 2 AS quantity, 9.50 AS total"""


def scene(*names):
    def register(function):
        SCENES.update(dict.fromkeys(names, contextmanager(function)))
        return function

    return register


def reader_of(server, root, *statements):
    for statement in statements:
        sql.query(server, statement)
    return Reader(server, root / "reader")


def given(*statements):
    def with_tables(start_server, root):
        yield reader_of(start_server(), root, *statements)

    return with_tables


EMPTY = contextmanager(given())
scene("views", "iceberg#freshness")(given(CLICKS))
scene("postgres")(given(CLICKS, ORDERS))


@scene("README")
def a_first_look(start_server, root):
    reader = reader_of(start_server(), root)
    reader.stand_ins["--count 100000"] = "--count 1000"
    yield reader


@scene("tutorial")
def a_live_dashboard(start_server, root):
    reader = reader_of(start_server(), root)
    yield reader
    sent = sql.scalar(reader.server, "SELECT count(*) FROM clicks")
    assert sent > 20_000
    shown = "SELECT sum(clicks) FROM by_region"
    wait_until(lambda: sql.scalar(reader.server, shown) == sent, "the dashboard has every click")


@scene("cli")
def commands(start_server, root):
    # More than a pipe holds, so that `weir tail` still writes when `head` has gone.
    reader = reader_of(start_server(), root, CLICKS.replace("range(20)", "range(20000)"))
    (reader.directory / "report.sql").write_text("SELECT count(*) AS n FROM clicks;")
    (reader.directory / "edits.jsonl.gz").write_bytes(gzip.compress(b'{"page": "Weir"}\n'))
    reader.stand_ins |= {"127.0.0.1:19092": "127.0.0.1:0", "--count 1000000": "--count 10"}
    yield reader
    assert (reader.directory / "report.csv").read_text() == "n\n20000\n"
    assert sql.query(reader.server, "SELECT page FROM edits") == [("Weir",)]


@scene("json")
def unruly_records(start_server, root):
    server = start_server()
    kafka.produce(server, "clicks", ['{"v": 7}'] * 17 + ['{"v": "seven"}'])
    events = [json.dumps({"attrs": {f"user-{n}": 1}, f"key{n}": 1}) for n in range(600)]
    kafka.produce(server, "events", events)
    yield reader_of(server, root)


@scene("load")
def files(start_server, root):
    reader = reader_of(start_server(), root, "CREATE SCHEMA shop")
    for month in ("01", "02"):
        (reader.directory / f"2026-{month}.jsonl.gz").write_bytes(gzip.compress(b'{"n": 1}\n'))
    (reader.directory / "orders.csv").write_text("id,total\n1,9.50\n")
    pq.write_table(pa.table({"miles": [3]}), reader.directory / "part-0.parquet")
    reader.stand_ins["db.example.com:5433"] = reader.server.postgres
    reader.copied = b'{"id": 1, "placed": "2026-12-01"}\n'
    yield reader
    assert sql.scalar(reader.server, "SELECT count(*) FROM shop.orders, trips, main.orders") == 1


@scene("sql")
def a_running_query(start_server, root):
    reader = reader_of(start_server(), root)
    with sql.connect(reader.server, autocommit=False) as other:
        other.execute("DECLARE c CURSOR FOR FROM range(1000000000); FETCH 1 FROM c")
        running = "SELECT id FROM sys.queries WHERE query NOT LIKE '%sys.queries%'"
        number = sql.scalar(reader.server, running)
        reader.stand_ins["CANCEL QUERY 17"] = f"CANCEL QUERY {number}"
        yield reader
        other.rollback()


@scene("writes")
def a_stock_room(start_server, root):
    reader = reader_of(
        start_server(),
        root,
        "CREATE TABLE stock (item VARCHAR PRIMARY KEY, n BIGINT)",
        "INSERT INTO stock VALUES ('bolt', 1), ('nut', 1)",
        "CREATE TABLE sold AS SELECT 'bolt' AS item, 2 AS n",
        "CREATE TABLE recalled AS SELECT 'nut' AS item",
        "CREATE TABLE counted AS SELECT 'bolt' AS item, 3 AS n",
    )
    reader.copied = b"item,n\nscrew,9\n"
    yield reader
    assert sql.query(reader.server, "FROM stock ORDER BY item") == [("bolt", 3), ("screw", 9)]


@scene("schema")
def tables_to_mend(start_server, root):
    reader = reader_of(
        start_server(),
        root,
        "CREATE TABLE clicks (user_id INT, url VARCHAR, device STRUCT(os VARCHAR, model VARCHAR))",
        "CREATE TABLE orders (total BIGINT)",
        "CREATE TABLE events WITH (format = 'raw')",
    )
    for topic in ("orders", "events"):
        kafka.produce(reader.server, topic, ['{"total": 7.5}'])
    yield reader
    assert sql.query(reader.server, "SELECT total FROM events") == [(7.5,)]


@scene("history", "subscribe")
def a_past(start_server, root):
    def apply(_batch):
        raise Enough

    profile = "CREATE TABLE profile (id BIGINT PRIMARY KEY, name VARCHAR, score BIGINT)"
    reader = reader_of(start_server(), root, CLICKS, profile)
    with sql.connect(reader.server) as connection:
        for score in range(45):
            connection.execute("INSERT INTO profile VALUES (7, 'Ada', %s)", [score])
    now = sql.scalar(reader.server, "SELECT now()::TIMESTAMP::VARCHAR")
    reader.stand_ins |= {
        "2026-12-01 09:00:00": now,
        "now() - INTERVAL 1 HOUR": f"'{now}'::TIMESTAMPTZ",
    }
    reader.names |= {"stored_version": 42, "apply": apply}
    yield reader


@scene("iceberg")
def a_catalog_on_disk(start_server, root):
    reader = reader_of(start_server(), root, CLICKS)
    reader.stand_ins["/path/to/data"] = str(reader.server.data)
    yield reader


@scene("lake-tables")
def an_engines_table(start_server, root):
    reader = reader_of(start_server(), root, ORDERS)
    prices = pa.table({"item": [7], "price": [3]})
    lake.rest_catalog(reader.server).create_table("main.prices", prices.schema).append(prices)
    yield reader
    assert sql.query(reader.server, "FROM revenue") == [(7, 6)]


@scene("moving")
def old_brokers(start_server, root):
    old = start_server()
    for topic in ("users", "views"):
        kafka.produce(old, topic, ['{"id": 1}'])
    reader = reader_of(start_server(), root)
    reader.stand_ins |= {"kafka-1:9092,kafka-2:9092": old.kafka, "pulsar-1:6650": old.pulsar}
    yield reader
    mirrored = "SELECT sum(row_count) FROM sys.tables WHERE name IN ('users', 'views')"
    wait_until(lambda: sql.scalar(reader.server, mirrored) == 2, "both mirrors")
    reader.server.stop()


@scene("backup")
def a_served_directory(start_server, root):
    reader = reader_of(start_server(), root, CLICKS)
    reader.stand_ins |= {
        "/var/lib/weir": str(reader.server.data),
        "/backups": str(root / "backups"),
    }
    yield reader
    restored = start_server(data=reader.server.data.with_name("data-new"))
    assert sql.scalar(restored, "SELECT count(*) FROM clicks") == 20


def lay_out(certificate, directory):
    for name in ("cert.pem", "chain.pem"):
        shutil.copy(certificate.chain, directory / name)
    shutil.copy(certificate.key, directory / "key.pem")
    shutil.copy(certificate.authority, directory / "ca.pem")


@scene("security")
def a_server_to_lock(start_server, root):
    reader = reader_of(start_server(), root, CLICKS, "CREATE SCHEMA shop")
    lay_out(make_certificate(root / "tls"), reader.directory)
    yield reader


@scene("tls", "kafka#logins-and-rights", "flight#logging-in", "iceberg#logins-and-rights")
def a_locked_server(_start_server, root):
    with LockedServer(root / "locked") as server, pytest.MonkeyPatch.context() as patch:
        for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            patch.delenv(variable, raising=False)
        reader = reader_of(server, root, CLICKS)
        lay_out(server.certificate, reader.directory)
        ann = server.add_user("ann", "ALL ON clicks")
        settings = (f"{name}={value}\n" for name, value in server.kafka_settings(ann).items())
        (reader.directory / "client.properties").write_text("".join(settings))
        reader.stand_ins |= {
            "PGPASSWORD": "PGPASSWORD",
            "PASSWORD": ann.password,
            "TOKEN": server.add_token(ann),
        }
        yield reader


@scene("sources")
def a_shop(start_server, root):
    reader = reader_of(start_server(), root)
    with PostgresServer() as upstream:
        with upstream.connect() as connection:
            connection.execute("CREATE DATABASE shop")
        with upstream.connect("shop") as shop:
            shop.execute("CREATE ROLE app; CREATE TABLE orders (id int PRIMARY KEY)")
            shop.execute("ALTER TABLE orders OWNER TO app; INSERT INTO orders VALUES (1)")
            [preparation] = [e for e in pages()["sources"].examples if e.label == "postgresql"]
            shop.execute(preparation.code)
        reader.stand_ins["db:5432"] = f"127.0.0.1:{upstream.port}"
        yield reader
        wait_until(lambda: sql.query(reader.server, "FROM orders") == [(1,)], "the copy")


@contextmanager
def shared_storage(reader):
    with Minio() as minio, PostgresServer() as postgres:
        place, catalog = minio.new_place(), postgres.url(new_database(postgres))
        variables = aws_environment(minio.endpoint)
        reader.variables |= variables
        reader.stand_ins |= {
            f"{name}=...": f"{name}={variables[name]}"
            for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        }
        reader.stand_ins |= {f"0.0.0.0:{port}": "127.0.0.1:0" for port in (9092, 5433, 8181)}
        reader.stand_ins |= {
            "eu-west-1": variables["AWS_REGION"],
            "this-host": "127.0.0.1",
            "s3://lake/weir": place,
            "postgresql://weir@db/lake": catalog,
            "postgresql+psycopg://reader@db/lake": catalog.replace(":", "+psycopg:", 1),
            "serve ...": f"serve --data node --cluster --warehouse {place} --catalog {catalog}",
        }
        yield minio, f"--warehouse {place} --catalog {catalog}"


@scene("storage")
def tables_elsewhere(start_server, root):
    reader = reader_of(start_server(), root)
    with shared_storage(reader) as (minio, flags):
        reader.shell(f'weir sql --data weir {flags} -c "{CLICKS}"')
        credentials = f"**{minio.pyiceberg_properties()!r}"
        reader.stand_ins['").load_table'] = f'", {credentials}).load_table'
        yield reader


@scene("cluster", "cluster#from-a-single-server")
def nodes(start_server, root):
    reader = reader_of(start_server(), root)
    reader.stand_ins |= {
        "backup --data /var/lib/weir": f"backup --data {reader.server.data}",
        "/backups": str(root / "backups"),
    }
    with shared_storage(reader):
        yield reader


@scene("spark")
def spark_is_set_up(start_server, root):
    variables = configure(root / "spark")
    server = start_server("--spark-submit", str(SPARK_SUBMIT), env=variables)
    customers = "CREATE TABLE customers AS SELECT 1 AS id, 'north' AS region"
    reader = reader_of(server, root, ORDERS, customers)
    reader.stand_ins |= {
        "/etc/weir/spark": variables["SPARK_CONF_DIR"],
        "/opt/spark/bin/spark-submit": str(SPARK_SUBMIT),
    }
    yield reader
    assert sql.query(server, "FROM revenue") == [("north", 9.5)]
