"""An engine that writes Iceberg's files by hand, for what PyIceberg cannot or will not write."""

import itertools
import random
import time
import uuid
import zlib
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import requests
from pyroaring import BitMap

from harness import sql

DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
ADDED, DELETED = 1, 2

ID = {"id": 1, "name": "id", "type": "long", "required": False}
NOTE = {"id": 2, "name": "note", "type": "string", "required": False}
ARROW_TYPES = {"long": pa.int64(), "int": pa.int32(), "string": pa.string()}


def _record(name, *fields):
    listed = [{"field-id": id, "name": name, "type": type} for id, name, type in fields]
    for field in listed:
        if isinstance(field["type"], list):
            field["default"] = None
    return {"type": "record", "name": name, "fields": listed}


def _entry_schema(partition):
    file = _record(
        "r2",
        (134, "content", "int"),
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", _record("r102", *partition)),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        (135, "equality_ids", ["null", {"type": "array", "items": "int", "element-id": 136}]),
        (143, "referenced_data_file", ["null", "string"]),
        (144, "content_offset", ["null", "long"]),
        (145, "content_size_in_bytes", ["null", "long"]),
    )
    return _record(
        "manifest_entry",
        (0, "status", "int"),
        (1, "snapshot_id", ["null", "long"]),
        (3, "sequence_number", ["null", "long"]),
        (4, "file_sequence_number", ["null", "long"]),
        (2, "data_file", file),
    )


COUNTS = [
    f"{how}_{of}_count" for of in ("files", "rows") for how in ("added", "existing", "deleted")
]
LIST_SCHEMA = _record(
    "manifest_file",
    (500, "manifest_path", "string"),
    (501, "manifest_length", "long"),
    (502, "partition_spec_id", "int"),
    (517, "content", "int"),
    (515, "sequence_number", "long"),
    (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"),
    *zip((504, 505, 506, 512, 513, 514), COUNTS, ["int"] * 3 + ["long"] * 3, strict=True),
    (520, "first_row_id", ["null", "long"]),
)


def path_of(location):
    return Path(location.removeprefix("file://"))


def read_avro(location):
    with path_of(location).open("rb") as file:
        return list(fastavro.reader(file))


def arrow_field(name, type, id):
    return pa.field(name, type, metadata={"PARQUET:field_id": str(id)})


class Engine:
    """Of one table in `main`. Each file is described by a manifest entry's `data_file`."""

    def __init__(self, server, name):
        self.server = server
        self.name = name

    @classmethod
    def create(cls, server, name, fields=(ID, NOTE), *, partition_by=None, **properties):
        """`partition_by` is a field, whose values are then the partitions."""
        body = {
            "name": name,
            "schema": {"type": "struct", "fields": list(fields)},
            "properties": {key.replace("_", "-"): str(value) for key, value in properties.items()},
        }
        if partition_by:
            by = {"name": partition_by["name"], "source-id": partition_by["id"]}
            body["partition-spec"] = {"fields": [{**by, "transform": "identity"}]}
        response = requests.post(f"{server.http_url}/v1/namespaces/main/tables", json=body)
        assert response.ok, response.text
        return cls(server, name)

    @property
    def url(self):
        return f"{self.server.http_url}/v1/namespaces/main/tables/{self.name}"

    def metadata(self):
        return requests.get(self.url).json()["metadata"]

    @property
    def directory(self):
        return path_of(self.metadata()["location"])

    def head(self, metadata=None):
        metadata = metadata or self.metadata()
        current = metadata.get("current-snapshot-id")
        return next((s for s in metadata["snapshots"] if s["snapshot-id"] == current), None)

    def live_files(self):
        return [
            entry["data_file"]
            for manifest in read_avro(self.head()["manifest-list"])
            for entry in read_avro(manifest["manifest_path"])
            if entry["status"] != DELETED
        ]

    def rows(self, at=""):
        return sql.query(self.server, f"FROM {self.name} {at} ORDER BY ALL")

    def ids(self, at=""):
        return [row[0] for row in self.rows(at)]

    def update(self, *updates, requirements=()):
        return requests.post(self.url, json={"requirements": requirements, "updates": updates})

    def set_properties(self, properties):
        assert self.update({"action": "set-properties", "updates": properties}).ok

    def new_path(self, ending):
        directory = self.directory / ("metadata" if ending == ".avro" else "data/by-hand")
        path = directory / f"0-{uuid.uuid4()}{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def parquet(self, table, content=DATA, partition=None, **options):
        path = self.new_path(".parquet")
        pq.write_table(table, path, **options)
        return describe(path, table.num_rows, content, partition)

    def data(self, partition=None, content=DATA, **columns):
        fields = {field["name"]: field for field in self._schema(self.metadata())["fields"]}
        schema = pa.schema(
            arrow_field(name, ARROW_TYPES[fields[name]["type"]], fields[name]["id"])
            for name in columns
        )
        table = pa.table({name: list(values) for name, values in columns.items()}, schema)
        file = self.parquet(table, content, partition, row_group_size=50_000)
        if content == EQUALITY_DELETES:
            file["equality_ids"] = [fields[name]["id"] for name in columns]
        return file

    def equality_deletes(self, partition=None, **columns):
        return self.data(partition, EQUALITY_DELETES, **columns)

    def position_deletes(self, *deleted):
        """Each is a data file and some of its positions."""
        pairs = sorted((file["file_path"], at) for file, positions in deleted for at in positions)
        schema = pa.schema(
            [
                arrow_field("file_path", pa.string(), 2147483546),
                arrow_field("pos", pa.int64(), 2147483545),
            ]
        )
        table = pa.table([list(column) for column in zip(*pairs, strict=True)], schema=schema)
        return self.parquet(table, POSITION_DELETES, deleted[0][0]["partition"])

    def deletion_vector(self, file, positions):
        bitmap = BitMap(positions)
        bitmap.run_optimize()
        body = b"\xd1\xd3\x39\x64" + (1).to_bytes(8, "little") + bytes(4) + bitmap.serialize()
        blob = len(body).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
        path = self.new_path(".puffin")
        footer = b'{"blobs":[]}'
        path.write_bytes(b"PFA1%bPFA1%b%bPFA1" % (blob, footer, len(footer).to_bytes(8, "little")))
        return describe(path, len(bitmap), POSITION_DELETES, file["partition"]) | {
            "file_format": "PUFFIN",
            "referenced_data_file": file["file_path"],
            "content_offset": 4,
            "content_size_in_bytes": len(blob),
        }

    def prepare(self, *files, operation=None, **summary):
        """The body of a commit that adds the files to the table as it is now."""
        metadata = self.metadata()
        head = self.head(metadata)
        only_data = all(file["content"] == DATA for file in files)
        snapshot = {
            "snapshot-id": random.getrandbits(62) + 1,
            "sequence-number": metadata["last-sequence-number"] + 1,
            "timestamp-ms": time.time_ns() // 1_000_000,
            "summary": {"operation": operation or ("append" if only_data else "overwrite")}
            | summary,
            "schema-id": metadata["current-schema-id"],
        }
        if head:
            snapshot["parent-snapshot-id"] = head["snapshot-id"]
        if metadata["format-version"] >= 3:
            snapshot["first-row-id"] = metadata["next-row-id"]
            snapshot["added-rows"] = sum(f["record_count"] for f in files if f["content"] == DATA)

        def kind(file):
            return min(file["content"], 1)

        manifests = [
            self._manifest(metadata, snapshot, content, list(some))
            for content, some in itertools.groupby(sorted(files, key=kind), kind)
        ]
        manifests += read_avro(head["manifest-list"]) if head else []
        snapshot["manifest-list"] = f"file://{self._avro(LIST_SCHEMA, manifests)}"
        main = {"ref-name": "main", "type": "branch", "snapshot-id": snapshot["snapshot-id"]}
        parent = {"ref": "main", "snapshot-id": snapshot.get("parent-snapshot-id")}
        return {
            "requirements": [{"type": "assert-ref-snapshot-id", **parent}],
            "updates": [
                {"action": "add-snapshot", "snapshot": snapshot},
                {"action": "set-snapshot-ref", **main},
            ],
        }

    def send(self, body):
        return requests.post(self.url, json=body)

    def commit(self, *files, **options):
        """Returns Weir's version."""
        response = self.send(self.prepare(*files, **options))
        assert response.ok, response.text
        return sql.scalar(self.server, "SELECT weir_version()")

    def refusal(self, *files, **options):
        """The status and message of a commit that must change nothing."""
        body = self.prepare(*files, **options)
        before = self.metadata()
        response = self.send(body)
        assert self.metadata() == before
        return response.status_code, response.json()["error"]["message"]

    @staticmethod
    def _schema(metadata):
        return next(
            s for s in metadata["schemas"] if s["schema-id"] == metadata["current-schema-id"]
        )

    def _avro(self, schema, records):
        path = self.new_path(".avro")
        with path.open("wb") as file:
            fastavro.writer(file, schema, records, "deflate")
        return path

    def _manifest(self, metadata, snapshot, content, files):
        spec_id = metadata["default-spec-id"]
        [spec] = [s["fields"] for s in metadata["partition-specs"] if s["spec-id"] == spec_id]
        schema = self._schema(metadata)
        types = {field["id"]: field["type"] for field in schema["fields"]}
        partition = [(f["field-id"], f["name"], ["null", types[f["source-id"]]]) for f in spec]
        entries = [{"status": ADDED, "data_file": file} for file in files]
        path = self._avro(_entry_schema(partition), entries)
        return dict.fromkeys(COUNTS, 0) | {
            "manifest_path": f"file://{path}",
            "manifest_length": path.stat().st_size,
            "partition_spec_id": spec_id,
            "content": content,
            "sequence_number": snapshot["sequence-number"],
            "min_sequence_number": snapshot["sequence-number"],
            "added_snapshot_id": snapshot["snapshot-id"],
            "added_files_count": len(files),
            "added_rows_count": sum(file["record_count"] for file in files),
            "first_row_id": snapshot.get("first-row-id") if content == DATA else None,
        }


def describe(path, record_count, content=DATA, partition=None):
    return {
        "content": content,
        "file_path": f"file://{path}",
        "file_format": "PARQUET",
        "partition": partition or {},
        "record_count": record_count,
        "file_size_in_bytes": path.stat().st_size,
    }
