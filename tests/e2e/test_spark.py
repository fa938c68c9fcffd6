"""Stock Spark, with the Iceberg runtime from Maven, against the REST catalog."""

import json
from datetime import datetime
from random import Random

import keyed_model
import pytest
from keyed_model import MODELS
from lake_cases import (
    AWKWARD_NAMES,
    CHANGING_TYPES,
    HUGE_NUMBERS,
    TYPES,
    create_typed_table,
    leaves,
    numbered,
    typed_rows,
    user_columns,
)

from harness import data, kafka, sql
from harness.spark import session, tuples


@pytest.fixture(scope="module")
def spark(module_server, tmp_path_factory):
    with session(module_server, tmp_path_factory.mktemp("spark")) as started:
        yield started


def dicts(spark, query):
    return [row.asDict(recursive=True) for row in spark.sql(query).collect()]


# In these queries, MILLIS stands for the engine's own function from a time to epoch milliseconds.
@pytest.mark.parametrize(
    ("topic", "queries"),
    [
        pytest.param(
            "wikipedia_edits",
            [
                "SELECT count(*), sum(added), count(DISTINCT t.user), count(cityName) FROM {} t",
                "SELECT channel, count(*), sum(delta), max(page) FROM {} GROUP BY 1 ORDER BY 1",
                """SELECT MILLIS(t.time::TIMESTAMP), t.comment, regionIsoCode, metroCode, isRobot
                   FROM {} t WHERE countryIsoCode = 'US' AND added > 100 ORDER BY 1, 2""",
            ],
            id="edits",
        ),
        pytest.param(
            "earthquakes",
            [
                "SELECT count(*), sum(properties.sig), count(properties.felt) FROM {}",
                """SELECT id, properties.mag, properties.place, geometry.coordinates FROM {}
                   WHERE properties.mag >= 2 ORDER BY id""",
            ],
            id="earthquakes",
        ),
    ],
)
def test_real_data_gives_duckdbs_answers(shared_server, spark, topic, queries):
    file = data.data_file(f"{topic}.jsonl.gz")
    kafka.produce(shared_server, topic, data.data_lines(file.name))
    duckdb = sql.local_duckdb()
    duckdb.read_json(str(file), sample_size=-1).to_table(topic)
    for query in (template.format(topic) for template in queries):
        expected = duckdb.sql(query.replace("MILLIS", "epoch_ms")).fetchall()
        assert expected
        assert tuples(spark, query.replace("MILLIS", "unix_millis")) == expected


# Spark reads in vectors only when no column is nested. Iceberg's runtime has no TIME for it.
@pytest.mark.parametrize("vectorized", [True, False])
def test_every_type_that_spark_has_reads_back(shared_server, spark, name, vectorized):
    left_out = ("time", "list", "struct", "map") if vectorized else ("time",)
    types = {kind: case for kind, case in TYPES.items() if kind not in left_out}
    create_typed_table(shared_server, name, types)
    expected = typed_rows(types)
    expected[0]["c_uuid"] = str(expected[0]["c_uuid"])
    expected[0]["c_timestamptz"] = datetime.fromtimestamp(expected[0]["c_timestamptz"].timestamp())
    columns = ", ".join(expected[0])
    assert dicts(spark, f"SELECT {columns} FROM {name} ORDER BY id") == expected

    # Values that repeat are dictionary-encoded, and take another path through the reader.
    sql.query(shared_server, f"INSERT INTO {name} SELECT t.* FROM {name} t, range(50)")
    assert dicts(spark, f"SELECT {columns} FROM {name} WHERE id = 1") == expected[:1] * 51


def test_filters_find_what_bounds_could_hide(shared_server, spark, name):
    low, high = "00000000-0000-4000-8000-000000000000", "ffffffff-0000-4000-8000-000000000000"
    sql.query(shared_server, f"CREATE TABLE {name} (n INT, x DOUBLE, u UUID, s VARCHAR)")
    sql.query(
        shared_server,
        f"INSERT INTO {name} VALUES (1, 1, '{low}', 'a'), (2, 'nan', '{high}', repeat('é', 20))",
    )
    for condition in ("x > 5", f"u = '{high}'", f"s = '{'é' * 20}'"):
        assert tuples(spark, f"SELECT n FROM {name} WHERE {condition}") == [(2,)], condition


def test_each_query_sees_the_last_acknowledged_row(shared_server, spark, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    assert tuples(spark, f"SELECT * FROM {name}") == []
    for n in range(1, 4):
        kafka.produce(shared_server, name, numbered([n]))
        assert tuples(spark, f"SELECT count(*), sum(__offset) FROM {name}") == [(n, sum(range(n)))]


def test_position_deletes_are_applied(shared_server, spark, name):
    for first in (0, 50):
        kafka.produce(shared_server, name, numbered(range(first, first + 50)))
        sql.query(shared_server, f"ALTER TABLE {name} FLUSH")
    sql.query(shared_server, f"DELETE FROM {name} WHERE n % 10 = 3")
    kept = [n for n in range(100) if n % 10 != 3]
    assert tuples(spark, f"SELECT count(*) FROM main.{name}.delete_files") == [(2,)]
    assert tuples(spark, f"SELECT n FROM {name} ORDER BY n") == [(n,) for n in kept]
    assert [row["n"] for row in dicts(spark, f"SELECT * FROM {name} ORDER BY n")] == kept

    sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
    assert tuples(spark, f"SELECT count(*), sum(n) FROM {name}") == [(90, sum(kept))]
    history = tuples(spark, f"SELECT operation FROM main.{name}.snapshots")
    assert history == [("append",), ("append",), ("delete",), ("replace",)]


@pytest.mark.parametrize("records", [HUGE_NUMBERS, CHANGING_TYPES], ids=["huge", "changing"])
def test_each_record_is_exact_or_among_the_errors(shared_server, spark, name, records):
    kafka.produce(shared_server, name, records)
    found = [(row["__offset"], user_columns(row)) for row in dicts(spark, f"SELECT * FROM {name}")]
    errors = tuples(spark, f"SELECT __offset, value FROM `{name}$errors`")
    found += [(offset, json.loads(value)) for offset, value in errors]
    assert sorted(found) == list(enumerate(map(json.loads, records)))


def test_every_awkward_name_is_reachable(shared_server, spark, name):
    kafka.produce(shared_server, name, [AWKWARD_NAMES])
    [row] = dicts(spark, f"SELECT * FROM {name}")
    columns = ", ".join(f"`{column}`" for column in user_columns(row))
    [row] = dicts(spark, f"SELECT {columns} FROM {name}")
    assert sorted(leaves(row)) == [1, 2, 3, 4, 5, 6]


def test_a_stream_gets_each_row_once_across_merges(shared_server, spark, name, tmp_path):
    def append(numbers):
        kafka.produce(shared_server, name, numbered(numbers))
        sql.query(shared_server, f"ALTER TABLE {name} FLUSH")

    append(range(50))
    stream = (
        spark.readStream.table(name)
        .select("n")
        .writeStream.format("memory")
        .queryName("streamed")
        .option("checkpointLocation", str(tmp_path))
        .start()
    )
    try:
        stream.processAllAvailable()
        append(range(50, 70))
        sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
        append(range(70, 80))
        stream.processAllAvailable()
        assert tuples(spark, "SELECT n FROM streamed ORDER BY n") == [(n,) for n in range(80)]
    finally:
        stream.stop()


def test_a_topic_is_listed_and_cannot_be_dropped(shared_server, spark, name):
    kafka.produce(shared_server, name, numbered([1]))
    assert ("main", name, False) in tuples(spark, "SHOW TABLES IN main")
    with pytest.raises(Exception, match="Forbidden"):
        spark.sql(f"DROP TABLE {name}")
    assert tuples(spark, f"SELECT n FROM {name}") == [(1,)]


def test_finds_rows_by_partition_after_keys_have_moved(shared_server, spark, name):
    sql.query(
        shared_server,
        f'CREATE TABLE {name} (id BIGINT PRIMARY KEY, ts TIMESTAMPTZ, "the state" VARCHAR,'
        " price DECIMAL(9,2), paid BOOLEAN) PARTITIONED BY"
        ' (day(ts), "the state", bucket(3, id), truncate(500, price), paid)',
    )
    insert = f"""INSERT INTO {name} SELECT range, '1969-12-31 12:00:00Z'::TIMESTAMPTZ
                 + INTERVAL (range // 6) DAY, %s, range - 3, nullif(range %% 3, 0) = 1
                 FROM range(%s)"""
    sql.query(shared_server, insert, ["open", 12])
    assert tuples(spark, f"SELECT count(*) FROM {name}") == [(12,)]
    sql.query(shared_server, insert, ["done", 2])

    def ids(condition):
        return [n for (n,) in tuples(spark, f"SELECT id FROM {name} WHERE {condition} ORDER BY id")]

    assert ids("`the state` = 'open'") == list(range(2, 12))
    assert ids("`the state` = 'done'") == [0, 1]
    assert ids("ts < '1970-01-01'") == list(range(6))
    assert ids("id IN (1, 5, 11)") == [1, 5, 11]
    assert ids("price = -1.00") == [2]
    assert ids("paid IS NULL") == [0, 3, 6, 9]
    days = tuples(spark, f"SELECT DISTINCT string(partition.ts_day) FROM weir.main.{name}.files")
    assert sorted(days) == [("1969-12-31",), ("1970-01-01",)]


@pytest.mark.parametrize(
    ("engine", "ordering"),
    [
        pytest.param(*model, marks=pytest.mark.long if n else ())
        for n, model in enumerate(MODELS[::-1])
    ],
)
def test_a_keyed_table_agrees_with_the_model(spark, shared_server, name, engine, ordering):
    def check(expected):
        assert keyed_model.by_key(dicts(spark, f"SELECT * FROM {name}")) == expected

    model = keyed_model.Model(engine, ordering)
    keyed_model.run(shared_server, name, model, Random(name), 6, check)


def test_replaced_rows_of_a_keyed_table_are_gone(spark, shared_server):
    keyed_model.delete_inside_one_commit(shared_server, "survivors")
    for _ in keyed_model.stages(shared_server, "survivors"):
        assert tuples(spark, "SELECT id, v FROM survivors ORDER BY id") == keyed_model.SURVIVORS
    keyed_model.change_partition(shared_server, "moved")
    for _ in keyed_model.stages(shared_server, "moved"):
        assert tuples(spark, "SELECT id, state FROM moved") == [(7, "done")]
        assert tuples(spark, "SELECT id FROM moved WHERE state = 'open'") == []
