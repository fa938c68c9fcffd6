"""Objects whose keys are data, and declared tables that take new fields."""

import json

from harness import kafka, lake, sql


def test_an_object_that_becomes_json_keeps_its_flushed_rows(server):
    sql.query(server, "CREATE TABLE t WITH (max_object_keys = 20)")
    objects = [{f"user-{n}": n} for n in range(50)]
    records = [json.dumps({"n": n, "by": by}) for n, by in enumerate(objects)]
    kafka.produce(server, "t", records[:15])
    sql.query(server, "ALTER TABLE t FLUSH")
    kafka.produce(server, "t", records[15:])
    for step in ("SELECT 1", "ALTER TABLE t FLUSH"):
        sql.query(server, step)
        server.restart(kill=True)
        assert sql.query(server, 'SELECT "by" FROM t ORDER BY n') == [(by,) for by in objects]
        assert [record.value.decode() for record in kafka.consume(server, "t")] == records
    in_lake = lake.scan(server, "t").sort_by("n")["by"].to_pylist()
    assert [json.loads(by) for by in in_lake] == objects


def test_an_object_that_a_view_reads_keeps_its_type(server):
    sql.query(server, "CREATE TABLE t WITH (max_object_keys = 2)")
    kafka.produce(server, "t", ['{"m":{"a":"x"}}'])
    sql.query(server, "CREATE MATERIALIZED TABLE v AS SELECT m.a FROM t")
    kafka.produce(server, "t", ['{"m":{"a":"y","b":1,"c":2}}'])
    sql.query(server, "ALTER MATERIALIZED TABLE v REFRESH")
    assert sql.query(server, "FROM v ORDER BY a") == [("x",), ("y",)]
    assert sql.query(server, "SELECT m._rest FROM t WHERE m.b = 1") == [({"c": 2},)]


def test_added_columns_take_sql_and_outlast_the_option(server):
    sql.query(server, "CREATE TABLE t (id BIGINT) WITH (schema_evolution = true)")
    kafka.produce(server, "t", ['{"id":1,"v":1}'])
    sql.query(server, f"INSERT INTO t VALUES (2, {2**53 + 1})")
    kafka.produce(server, "t", ['{"id":3,"v":0.5}'])
    sql.query(server, "ALTER TABLE t SET (schema_evolution = false)")
    sql.query(server, "ALTER TABLE t ADD COLUMN s VARCHAR")
    kafka.produce(server, "t", ['{"id":4,"v":4,"s":"x","w":1}'])
    server.restart(kill=True)
    expected = [(1, 1, None), (2, 2**53 + 1, None), (4, 4, "x")]
    assert sql.query(server, "FROM t ORDER BY id") == expected
    assert sql.scalar(server, 'SELECT count(*) FROM "t$errors"') == 1
