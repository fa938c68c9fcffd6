"""DELETE, OPTIMIZE and EXPIRE at zero leave a record's bytes in no file of the data directory."""

import io
import json

import fastavro
import pyarrow.parquet
import pytest

from harness import kafka, sql
from harness.cluster import stored_files
from harness.waiting import wait_until

# As short as a bound in a manifest, the largest of its column, and with nothing to compress.
SECRET = "zq7Xw2Lp9Kv4"
ERASE = "ALTER TABLE {0} OPTIMIZE; ALTER TABLE {0} EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND"


def contents(path, raw):
    if path.suffix == ".parquet":
        return raw + repr(pyarrow.parquet.read_table(io.BytesIO(raw)).to_pylist()).encode()
    if path.suffix == ".avro":
        return raw + repr(list(fastavro.reader(io.BytesIO(raw)))).encode()
    return raw


def holders(server):
    """The kinds of file that have the secret."""
    secret = SECRET.encode()
    return {
        path.suffix or path.name
        for path, raw in stored_files(server)
        if secret in contents(path, raw)
    }


def erase(server, *tables):
    notices = []
    with sql.connect(server) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        for table in tables:
            connection.execute(ERASE.format(table))
    return notices


def fill(server, definition):
    sql.query(server, f"CREATE TABLE t {definition}")
    for first in (0, 10):
        rows = [
            {"id": n, "name": SECRET if n % 10 == 3 else f"n{n}"} for n in range(first, first + 5)
        ]
        kafka.produce(server, "t", [json.dumps(row) for row in rows] + [f"broken {SECRET}"])
        if first == 0:
            sql.query(server, "ALTER TABLE t FLUSH")


def delete(server):
    sql.query(server, f"DELETE FROM t WHERE name = '{SECRET}'; DELETE FROM \"t$errors\"")


@pytest.mark.parametrize(
    "definition",
    [
        "",
        "(id INT, name VARCHAR) PARTITIONED BY (name)",
        "(id INT PRIMARY KEY, name VARCHAR)",
        "(id INT, name VARCHAR PRIMARY KEY)",
    ],
    ids=["inferred", "partitioned", "keyed", "as the key"],
)
def test_no_file_keeps_an_erased_record(server, definition):
    fill(server, definition)
    assert {".parquet", ".avro"} < holders(server)
    delete(server)
    assert erase(server, "t") == []
    assert holders(server) == set()
    server.restart(kill=True)
    assert sql.scalar(server, "SELECT count(*) FROM t") == 8


def test_a_materialized_table_lets_go_of_erased_rows(server):
    fill(server, "(id INT, name VARCHAR)")
    sql.query(
        server,
        "CREATE MATERIALIZED TABLE last FRESHNESS = INTERVAL '1' HOUR AS "
        "SELECT a.id % 2 AS odd, max(b.name) AS name FROM t a JOIN t b USING (id) GROUP BY 1",
    )
    sql.query(server, "ALTER MATERIALIZED TABLE last REFRESH")
    server.restart()
    delete(server)
    assert erase(server, "t", "last") == []
    assert holders(server) == set()
    assert sql.query(server, "FROM last ORDER BY 1") == [(0, "n4"), (1, "n11")]


def test_expire_names_what_still_holds_deleted_rows(server):
    fill(server, "(id INT, name VARCHAR)")
    sql.query(server, "CREATE MATERIALIZED TABLE n AS SELECT count(*) FROM t")
    sql.query(server, "ALTER MATERIALIZED TABLE n REFRESH")
    sql.query(server, "ALTER MATERIALIZED TABLE n SUSPEND")
    sql.query(server, "ALTER TABLE t CREATE TAG audit")
    with sql.connect(server) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
        delete(server)
        notices = "\n".join(erase(server, "t"))
        for holder in ("the tag audit", "the materialized table main.n", "a transaction"):
            assert holder in notices
        assert reader.execute("SELECT count(*) FROM t").fetchone() == (10,)

    sql.query(server, "ALTER TABLE t DROP TAG audit")
    sql.query(server, "ALTER MATERIALIZED TABLE n RESUME")
    assert erase(server, "t") == []
    assert holders(server) == set()


def test_purge_erases_a_dropped_table(server):
    fill(server, "(id INT PRIMARY KEY, name VARCHAR)")
    sql.query(server, "DROP TABLE t")
    assert ".parquet" in holders(server)
    sql.query(server, "PURGE TABLE t")
    assert holders(server) == set()


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_purge_names_a_reader_and_erases_the_rows_when_it_ends(server, key):
    fill(server, f"(id INT {key}, name VARCHAR)")
    notices = []
    with sql.connect(server) as reader, sql.connect(server) as purger:
        purger.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
        purger.execute("DROP TABLE t")
        purger.execute("PURGE TABLE t")
        assert notices == ["main.t is still being read, and its files will go when that has ended"]
        assert reader.execute("SELECT max(name) FROM t").fetchone() == (SECRET,)
    wait_until(lambda: holders(server) == set(), "the rows to go")


@pytest.mark.directory_warehouse
def test_expire_names_the_files_of_an_append_that_was_never_committed(server):
    fill(server, "(id INT, name VARCHAR)")
    [files] = (server.data / "warehouse/main").glob("t-*/data")
    (files / "00000-0-task.parquet").touch()
    [notice] = erase(server, "t")
    assert "00000-0-task.parquet" in notice


def test_expire_points_to_a_replaced_table(server):
    fill(server, "(id INT, name VARCHAR)")
    sql.query(server, "CREATE OR REPLACE TABLE t AS FROM t")
    [notice] = erase(server, "t")
    assert "PURGE TABLE" in notice
