"""Another engine's writes to a warehouse in S3."""

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

from harness.s3 import aws_environment
from harness.sql import query
from harness.storage import require_sound, stored_rows


def test_lake_tables_are_kept_up_and_plain_ones_appended_to(start_server, minio):
    place = minio.new_place()
    server = start_server("--warehouse", place, env=aws_environment(minio.endpoint))
    query(server, "CREATE TABLE plain (n BIGINT)")
    rows = pa.table({"n": [1, 2]})
    with RestCatalog("weir", uri=server.http_url, **minio.pyiceberg_properties()) as catalog:
        theirs = catalog.create_table("main.theirs", rows.schema)
        for table in (theirs, theirs, catalog.load_table("main.plain")):
            table.append(rows)
        theirs.delete("n = 1")
    server.restart(kill=True)
    query(server, "ALTER TABLE theirs OPTIMIZE")
    query(server, "ALTER TABLE theirs EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND")

    for name, expected in (("theirs", [2, 2]), ("plain", [1, 2])):
        assert [n for (n,) in query(server, f"FROM {name} ORDER BY n")] == expected
        assert stored_rows(server, name, minio)["n"].to_pylist() == expected
    assert sum(key.endswith(".parquet") for key in minio.objects(place)) == 2
    require_sound(server)
