"""Changes of columns, REPARSE and ROLLBACK, as SQL, consumers, views and engines see them."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from random import Random

import psycopg
import pytest
from confluent_kafka.schema_registry.avro import AvroSerializer
from schema_model import Model, as_numbers

from harness import kafka, lake, spark, sql
from harness.kafka import Record
from harness.kafka_wire import Wire, batch
from harness.serializers import of_value, registry


class Run:
    """One table beside its model. Each step does the same to both."""

    def __init__(self, server, kind, seed):
        self.server = server
        self.keyed = "keyed" in kind
        self.random = Random(seed)
        self.model = Model(self.random, inferred="inferred" in kind)
        self.next_key = 1
        self.past = {}
        self.reparsed_at = 0
        key = "PRIMARY KEY" if self.keyed else ""
        if "inferred" not in kind:
            self.query(f"CREATE TABLE t (id BIGINT {key}, {self.model.declaration()})")
        else:
            self.query(f"CREATE TABLE t {'(PRIMARY KEY (id))' if key else ''}")
        self.send({0: self.model.record(0, full=True)})
        self.query("CREATE MATERIALIZED TABLE v AS SELECT count(*) n, sum(id + len(l)) x FROM t")

    def query(self, text):
        print(text)
        return sql.query(self.server, text)

    def key(self):
        self.next_key += 1
        return self.random.randrange(12) if self.keyed else self.next_key

    def send(self, records):
        with Wire(self.server) as wire:
            assert wire.produce("t", batch(list(records.values()))).error == 0
        self.model.rows |= {key: self.model.decode(record) for key, record in records.items()}

    def produce(self):
        self.send({key: self.model.record(key) for key in [self.key() for _ in range(6)]})

    def insert(self):
        self.query(self.model.insert("t", self.key()))

    def delete(self):
        rest = self.random.randrange(5)
        self.query(f"DELETE FROM t WHERE id % 5 = {rest}")
        self.model.rows = {key: row for key, row in self.model.rows.items() if key % 5 != rest}

    def alter(self):
        self.query(f"ALTER TABLE t {self.model.alter()}")

    def flush(self):
        self.query("ALTER TABLE t FLUSH")

    def merge(self):
        self.query("ALTER TABLE t OPTIMIZE")

    def crash(self):
        print("kill -9")
        self.server.restart(kill=True)

    def decoded_again(self, row):
        return row if self.keyed or row.record is None else self.model.decode(row.record)

    def reparse(self):
        self.query("ALTER TABLE t REPARSE")
        if not all(map(self.decodes_alike, self.model.rows.values())):
            self.reparsed_at = sql.scalar(self.server, "SELECT weir_version()")
        self.model.rows = {key: self.decoded_again(row) for key, row in self.model.rows.items()}

    def decodes_alike(self, row):
        return self.model.expected({0: row}) == self.model.expected({0: self.decoded_again(row)})

    def roll_back(self):
        version, then = self.random.choice(list(self.past.items()))
        statement = f"ALTER TABLE t ROLLBACK TO VERSION {version}"
        try:
            self.query(statement)
        except psycopg.errors.InvalidParameterValue as refusal:
            if "was reparsed" not in str(refusal) or version >= self.reparsed_at:
                raise
            return
        now = {} if self.keyed else self.model.rows
        self.model.rows = {
            key: now.get(key) or (row if self.decodes_alike(row) else replace(row, record=None))
            for key, row in then.items()
        }

    def read(self, clause=""):
        found = sql.query(self.server, f"SELECT id, to_json(t)::VARCHAR FROM t {clause}")
        rows = {key: as_numbers(json.loads(text)) for key, text in found}
        assert len(rows) == len(found)
        return rows

    def check_sql(self):
        self.past[sql.scalar(self.server, "SELECT weir_version()")] = dict(self.model.rows)
        expected = self.model.expected(self.model.rows)
        assert self.read() == expected
        assert self.read("WHERE id = 3") == {key: row for key, row in expected.items() if key == 3}
        version, then = self.random.choice(list(self.past.items()))
        assert self.read(f"AT (VERSION => {version})") == self.model.expected(then), version

    def check_others(self):
        rows = self.model.rows
        consumed = kafka.consume(self.server, "t")
        if self.keyed:
            last = {json.loads(record.key)["id"]: record.value for record in consumed}
            assert {key for key, value in last.items() if value} == set(rows)
        else:
            values = {json.loads(record.value)["id"]: record.value for record in consumed}
            assert len(consumed) == len(rows)
            assert all(row.record in (None, values[key]) for key, row in rows.items())
        in_lake = as_numbers(lake.scan(self.server, "t").to_pylist())
        assert {row["id"]: row for row in in_lake} == self.model.expected(rows)
        self.query("ALTER MATERIALIZED TABLE v REFRESH")
        total = sum(key + len(row.values) - 2 for key, row in rows.items())
        assert self.query("SELECT n, coalesce(x, 0) FROM v") == [(len(rows), total)]
        assert self.query("FROM t$errors") == []


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 10))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["declared", "inferred", "keyed", "keyed_inferred"])
def test_random_changes_keep_rows_and_records(server, kind, seed):
    run = Run(server, kind, f"{kind} {seed}")
    steps = [run.alter] * 7 + [run.produce] * 4 + [run.flush] * 2
    steps += [run.insert, run.delete, run.merge, run.crash, run.reparse, run.roll_back]
    for _ in range(3):
        for step in run.random.sample(steps, len(steps)):
            run.check_sql()
            step()
        run.check_others()
    run.crash()
    run.check_sql()
    run.check_others()


def test_drop_rename_and_promotion_touch_no_data_file(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} (a INT, b INT, f FLOAT, d DECIMAL(5,2))")
    sent = [Record(b'{"a": 1, "b": 2, "f": 0.1, "d": 1.50}', b"key", [("h", b"v")], 1000)]
    kafka.produce(shared_server, name, sent)
    sql.query(shared_server, f"ALTER TABLE {name} FLUSH")
    files = sql.query(shared_server, f"FROM {name}$files")
    for change in ("DROP b", "RENAME a TO n", "ALTER n TYPE BIGINT", "ALTER f TYPE DOUBLE",
                   "ALTER d TYPE DECIMAL(30,2)", "ADD b VARCHAR", "FLUSH"):  # fmt: skip
        sql.query(shared_server, f"ALTER TABLE {name} {change}")
    shared_server.restart(kill=True)
    assert sql.query(shared_server, f"FROM {name}$files") == files
    assert kafka.consume(shared_server, name) == sent
    in_lake = lake.scan(shared_server, name).select(["n", "f", "d", "b"]).to_pylist()
    assert in_lake == [{"n": 1, "f": pytest.approx(0.1), "d": Decimal("1.50"), "b": None}]


def test_views_follow_a_schema_fix_and_refuse_a_break(shared_server, name):
    def query(text):
        return sql.query(shared_server, text.format(t=name, v=f"{name}_v"))

    query("CREATE TABLE {t} (spare INT, n INT, g VARCHAR)")
    kafka.produce(shared_server, name, ['{"spare":9,"n":1,"g":"a"}', '{"n":2.5,"g":"a"}'])
    query("CREATE MATERIALIZED TABLE {v} AS SELECT g, sum(n) AS n FROM {t} GROUP BY g")
    for change in ("DROP COLUMN n", "RENAME COLUMN g TO h", "ALTER COLUMN n TYPE VARCHAR"):
        with pytest.raises(psycopg.errors.DependentObjectsStillExist, match=f"{name}_v"):
            query("ALTER TABLE {t} " + change)
    with pytest.raises(psycopg.Error, match="written by"):
        query("ALTER TABLE {v} DROP COLUMN n")
    query("ALTER TABLE {t} DROP COLUMN spare")
    kafka.produce(shared_server, name, ['{"n":4,"g":"a"}'])
    query("ALTER MATERIALIZED TABLE {v} REFRESH")
    assert query("FROM {v}") == [("a", 5)]
    query("ALTER TABLE {t} ALTER COLUMN n TYPE DOUBLE")
    query("ALTER TABLE {t} REPARSE")
    query("ALTER MATERIALIZED TABLE {v} REFRESH")
    assert query("FROM {v}") == [("a", 7.5)]
    query("ALTER TABLE {t} DROP COLUMN n CASCADE")
    assert query("FROM sys.tables WHERE name = '{v}'") == []


def make_raw_topic(server, count):
    """Returns its records, of which every hundredth is not JSON."""
    sql.query(server, "CREATE TABLE t WITH (format = 'raw', partitions = 3)")
    values = [f'{{"n": {n}, "pad": "{n:0200}"}}' if n % 100 else f"#{n}" for n in range(count)]
    kafka.produce(server, "t", values)
    sql.query(server, "ALTER TABLE t FLUSH")
    sql.query(server, "ALTER TABLE t SET (format = 'json')")
    return kafka.consume(server, "t")


def placed(records):
    return [(record.partition, record.offset, record) for record in records]


def test_a_raw_topic_becomes_typed_while_it_is_written(server):
    before = make_raw_topic(server, 3000)
    sql.query(server, "CREATE MATERIALIZED TABLE v AS SELECT count(*) FROM t")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(kafka.produce, server, "t", [Record(b'{"n": 1}', partition=2)] * 500)
        sql.query(server, "ALTER TABLE t REPARSE")
        writing.result()
    for _ in range(2):
        assert sql.query(server, "SELECT count(*), count(n), count(pad) FROM t") == [
            (3470, 3470, 2970)
        ]
        after = placed(kafka.consume(server, "t"))
        assert (len(after), after[:3000]) == (3500, placed(before))
        server.restart(kill=True)
    assert lake.scan(server, "t").num_rows == 3470
    sql.query(server, "ALTER MATERIALIZED TABLE v REFRESH")
    assert sql.query(server, "FROM v") == [(3470,)]


@pytest.mark.long
def test_a_reparse_that_is_killed_leaves_old_or_new(start_server):
    server = start_server("--memory", "256MiB")
    before = make_raw_topic(server, 100_000)
    counts = "SELECT count(*), (SELECT count(*) FROM t$errors) FROM t"
    seen = []
    # Each part of the write takes a version, so these kill it ever further in.
    for parts in (1, 3, 5, 7, 1000):
        start = sql.scalar(server, "SELECT weir_version()")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(sql.query, server, "ALTER TABLE t REPARSE")
            with sql.connect(server) as watcher:
                version = "SELECT weir_version()"
                while not running.done() and watcher.execute(version).fetchone() < (start + parts,):
                    continue
            server.restart(kill=True)
        seen += sql.query(server, counts)
    assert set(seen) == {(100_000, 0), (99_000, 1000)}
    assert sql.scalar(server, "SELECT count(DISTINCT n) FROM t") == 99_000
    assert placed(kafka.consume(server, "t")) == placed(before)


def test_rollback_to_a_time_appends_lost_records_as_they_came(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} WITH (partitions = 2)")
    sent = [Record(b'{ "n" : %d }' % n, b"k", [("h", None)], 1000 + n, partition=n) for n in (0, 1)]
    kafka.produce(shared_server, name, sent)
    time = sql.scalar(shared_server, "SELECT now()::VARCHAR")
    kafka.produce(shared_server, name, [Record(b'{"n": 9}', partition=0)])
    sql.query(shared_server, f"TRUNCATE {name}")
    sql.query(shared_server, f"ALTER TABLE {name} ROLLBACK TO TIMESTAMP '{time}'")
    assert placed(kafka.consume(shared_server, name)) == [(0, 2, sent[0]), (1, 1, sent[1])]


def avro_records(server, topic, rows):
    fields = [{"name": n, "type": t} for n, t in (("id", "int"), ("a", "string"), ("b", "float"))]
    write = AvroSerializer(
        registry(server), json.dumps({"type": "record", "name": "R", "fields": fields})
    )
    values = (write(dict(zip(("id", "a", "b"), row, strict=True)), of_value(topic)) for row in rows)
    return [Record(value, timestamp_ms=1000) for value in values]


def test_avro_records_replay_through_every_change(shared_server, name):
    def alter(*changes):
        for change in changes:
            sql.query(shared_server, f"ALTER TABLE {name} {change}")

    sent = avro_records(shared_server, name, [(1, "x", 0.5), (2, "y", 1.5), (3, "z", 2.5)])
    sql.query(shared_server, f"CREATE TABLE {name} WITH (format = 'raw')")
    kafka.produce(shared_server, name, sent[:1])
    alter("FLUSH", "SET (format = 'avro')", "REPARSE", "FLUSH")
    alter("RENAME id TO n", "DROP a", "ALTER b TYPE DOUBLE")
    kafka.produce(shared_server, name, sent[1:2])
    alter("FLUSH", "ALTER n TYPE VARCHAR", "OPTIMIZE")
    kafka.produce(shared_server, name, sent[2:])
    shared_server.restart(kill=True)
    rows = [("1", 0.5), ("2", 1.5), ("3", 2.5)]
    assert sql.query(shared_server, f"FROM {name} ORDER BY 1") == rows
    alter("ADD a VARCHAR", "REPARSE")
    assert sql.query(shared_server, f"SELECT a FROM {name} ORDER BY n") == [("x",), ("y",), ("z",)]
    assert kafka.consume(shared_server, name) == sent


def test_csv_records_replay_through_every_change(shared_server, name):
    sql.query(
        shared_server, f"CREATE TABLE {name} (a INT, b VARCHAR, c FLOAT) WITH (format = 'csv')"
    )
    sent = [Record(value, timestamp_ms=1000) for value in (b'04,"p""q",0.1', b"5,r,2.50")]
    kafka.produce(shared_server, name, sent[:1])
    for change in (
        "FLUSH",
        "DROP b",
        "RENAME c TO d",
        "ALTER d TYPE DOUBLE",
        "ALTER a TYPE HUGEINT",
    ):
        sql.query(shared_server, f"ALTER TABLE {name} {change}")
    kafka.produce(shared_server, name, sent[1:])
    sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
    sql.query(shared_server, f"ALTER TABLE {name} REPARSE")
    shared_server.restart(kill=True)
    assert sql.query(shared_server, f"FROM {name} ORDER BY 1") == [(4, 0.1), (5, 2.5)]
    assert kafka.consume(shared_server, name) == sent


@pytest.mark.long
def test_spark_reads_files_of_every_schema(server, tmp_path):
    run = Run(server, "declared", "spark")
    for _ in range(12):
        for step in (run.produce, run.alter, run.alter, run.flush):
            step()
    run.delete()
    with spark.session(server, tmp_path) as session:
        rows = [row.asDict(recursive=True) for row in session.sql("SELECT * FROM t").collect()]
    assert {row["id"]: row for row in as_numbers(rows)} == run.model.expected(run.model.rows)
