"""Stock Trino, reading through the REST catalog."""

import pyarrow as pa
import pytest

from harness import kafka, lake, sql
from harness.trino import ENVIRONMENT, session

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(ENVIRONMENT is None, reason="only `make test-engines` installs Trino"),
]


@pytest.fixture(scope="module")
def trino(module_server, tmp_path_factory):
    with session(module_server, tmp_path_factory.mktemp("trino")) as query:
        yield query


def test_each_query_sees_the_last_acknowledged_row(shared_server, trino, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT, tags VARCHAR[])")
    assert trino(f"SELECT * FROM {name}") == []
    for n in range(3):
        kafka.produce(shared_server, name, [f'{{"n": {n}, "tags": ["é"]}}'])
        found = trino(f"SELECT n, tags, __offset FROM {name} ORDER BY n")
        assert found == [(m, ["é"], m) for m in range(n + 1)]
    assert (name,) in trino("SHOW TABLES")

    [(first,), *_] = trino(f'SELECT snapshot_id FROM "{name}$snapshots" ORDER BY committed_at')
    assert trino(f"SELECT n FROM {name} FOR VERSION AS OF {first}") == [(0,)]


def test_applies_the_deletes_of_a_partitioned_keyed_table(shared_server, trino, name):
    sql.query(
        shared_server,
        f"""CREATE TABLE {name} (id BIGINT PRIMARY KEY, ts TIMESTAMPTZ, price DECIMAL(9,2))
            PARTITIONED BY (day(ts), bucket(2, id));
            INSERT INTO {name} SELECT range, to_timestamp(range * 3600), range FROM range(48)""",
    )
    assert trino(f"SELECT count(*) FROM {name}") == [(48,)]
    sql.query(shared_server, f"UPDATE {name} SET price = -1.5 WHERE id = 30")
    sql.query(shared_server, f"DELETE FROM {name} WHERE id > 31")
    second_day = f"""SELECT count(*), min(price) FROM {name}
                     WHERE ts >= TIMESTAMP '1970-01-02 00:00:00 UTC'"""
    assert trino(second_day) == [(8, "-1.50")]
    sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
    assert trino(second_day) == [(8, "-1.50")]


def test_reads_a_lake_table_that_weir_has_optimized(shared_server, trino, name):
    with lake.rest_catalog(shared_server) as catalog:
        table = catalog.create_table(("main", name), pa.schema({"n": pa.int64()}))
        for n in range(3):
            table.append(pa.table({"n": [n]}))
    sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
    assert trino(f'SELECT count(*), count(DISTINCT "$path"), sum(n) FROM {name}') == [(3, 1, 3)]
