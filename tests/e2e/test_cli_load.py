"""`weir load`, `weir datagen` and the demo."""

import gzip
import io
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from harness import Server, data, kafka, lake, run_weir, spawn_weir, sql, weir_binary
from harness.terminal import Terminal

RECORDS = [{"n": n, "word": f"é{n * 7919 % 10007}"} for n in range(30_000)]
LINES = [json.dumps(record, ensure_ascii=False).encode() for record in RECORDS]
TEXT = b"\n".join(LINES) + b"\n"
HALF = len(TEXT) // 2


def zstd(raw):
    return zstandard.ZstdCompressor(write_checksum=True).compress(raw)


def parquet():
    pq.write_table(pa.Table.from_pylist(RECORDS), out := io.BytesIO())
    return out.getvalue()


def flip_a_bit(raw):
    return raw[:-300] + bytes([raw[-300] ^ 1]) + raw[-299:]


@pytest.fixture
def load(shared_server, name, tmp_path):
    """Loads files with these contents, under names that give nothing away."""

    def run(*contents, **options):
        paths = [tmp_path / f"file{index}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return run_weir("load", name, *paths, "--data", shared_server.data, **options)

    return run


def exists(server, table):
    return (table,) in sql.query(server, "SHOW TABLES")


SPELLINGS = {
    "plain": TEXT,
    "no last line end": TEXT[:-1],
    "from Windows": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n\r\n"),
    "UTF-16": TEXT.decode().encode("utf-16"),
    "UTF-16 with no mark": TEXT.decode().encode("utf-16-be"),
    "gzip": gzip.compress(TEXT),
    "gzip members": gzip.compress(TEXT[:HALF]) + gzip.compress(TEXT[HALF:]) + bytes(99),
    "zstd": zstd(TEXT),
    "zstd frames": b"\x50\x2a\x4d\x18\x01\0\0\0x" + zstd(TEXT[:HALF]) + zstd(TEXT[HALF:]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_records(shared_server, name, load, spelling):
    result = load(SPELLINGS[spelling])
    assert result.stdout.startswith(f"Loaded 30,000 records into {name} in ")
    assert result.stderr == ""
    assert [record.value for record in kafka.consume(shared_server, name)] == LINES


REFUSED = {
    "gzip cut": (gzip.compress(TEXT)[:-4000], "truncated"),
    "gzip without its checksum": (gzip.compress(TEXT)[:-8], "truncated"),
    "gzip damaged": (flip_a_bit(gzip.compress(TEXT)), "file0"),
    "zstd cut": (zstd(TEXT)[:-100], "truncated"),
    "zstd damaged": (flip_a_bit(zstd(TEXT)), "zstd: "),
    "UTF-16 cut": (TEXT.decode().encode("utf-16")[:-1], "line 30000 is not UTF-16"),
    "array cut": (json.dumps(RECORDS).encode()[:-1], "array is never closed"),
    "pretty cut": (json.dumps(RECORDS, indent=2).encode()[:-9], "line 119998 is never closed"),
    "Parquet cut": (parquet()[:-1], "damaged or truncated"),
    "spreadsheet": (b"PK\x03\x04" + bytes(99), "export it as CSV"),
    "XML": (b"<rows>\n<row/>\n</rows>\n", "XML"),
    "long line": (b'{"a":"' + b"x" * 17_000_000 + b'"}', "line 1 is longer than 16"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_file_is_named_and_loads_nothing(shared_server, name, load, kind):
    content, cause = REFUSED[kind]
    result = load(content, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert not exists(shared_server, name)


def test_bad_records_are_kept_and_reported(shared_server, name, load):
    result = load(b'{"n":\n{"n":1}\n{"n":[2]}\n{"n":3}\n')
    assert f"{name}$errors" in result.stderr
    assert result.stdout.startswith("Loaded 2 records")
    assert result.stdout.endswith("; refused 2 records.\n")
    assert sql.query(shared_server, f"SELECT n FROM {name} ORDER BY n") == [(1,), (3,)]
    kept = sql.query(shared_server, f'SELECT value FROM "{name}$errors" ORDER BY __offset')
    assert kept == [(b'{"n":',), (b'{"n":[2]}',)]


def test_says_which_files_were_loaded_before_one_failed(shared_server, name, load):
    result = load(b'{"n":1}\n', gzip.compress(TEXT)[:-9], b'{"n":2}\n', check=False)
    assert result.returncode == 1
    assert "file1; loaded before it: 1 file, 1 record" in result.stderr
    assert sql.query(shared_server, f"FROM {name}") == [(1,)]


def test_a_missing_file_is_found_before_anything_is_done(tmp_path):
    result = run_weir("load", "t", "-", tmp_path / "x", "--data", tmp_path / "data", check=False)
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "No such file" in result.stderr


def test_an_interrupted_load_commits_nothing(shared_server, name):
    with spawn_weir("load", name, "-", "--data", shared_server.data) as weir:
        weir.stdin.write(TEXT)
        weir.stdin.flush()
        weir.send_signal(signal.SIGINT)
        assert (weir.wait(60), weir.stderr.read()) == (1, b"weir: interrupted\n")
    assert not exists(shared_server, name)


def test_shows_progress_on_a_terminal(shared_server, name, tmp_path):
    (tmp_path / "f").write_bytes(TEXT)
    with Terminal("load", name, tmp_path / "f", "--data", shared_server.data) as terminal:
        assert "% " in terminal.expect("Loaded 30,000 records")


def test_loads_real_data_with_no_server(tmp_path):
    stopped = Server(tmp_path)
    run_weir("load", "edits", data.data_file("wikipedia_edits.jsonl.gz"), "--data", stopped.data)
    assert sum(lake.scan(stopped, "edits")["added"].to_pylist()) == 9_385_573


def test_datagen_depends_only_on_its_seed():
    first = run_weir("datagen", "--seed", "7").stdout.splitlines()
    assert len({json.loads(line)["event_id"] for line in first}) == 1000
    assert run_weir("datagen", "--seed", "7", "--count", "9").stdout.splitlines() == first[:9]
    assert run_weir("datagen", "--seed", "8", "--count", "9").stdout.splitlines() != first[:9]


def test_datagen_keeps_to_its_rate_and_duration():
    lines = run_weir("datagen", "--rate", "100", "--duration", "0.3").stdout.splitlines()
    assert 1 <= len(lines) <= 31


def test_datagen_produces_what_it_would_print(shared_server, name, tmp_path):
    events = run_weir("datagen", "--count", "5000").stdout.encode().splitlines()
    (tmp_path / "f").write_bytes(SPELLINGS["from Windows"])
    to_kafka = ("--kafka", shared_server.kafka, "--topic", name)
    run_weir("datagen", "--count", "5000", "--compression", "zstd", *to_kafka)
    run_weir("datagen", "--file", tmp_path / "f", *to_kafka)
    assert [record.value for record in kafka.consume(shared_server, name)] == events + LINES


def test_datagen_fails_if_a_record_is_refused(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} (action BIGINT) WITH (on_error = 'reject')")
    result = run_weir("datagen", "--kafka", shared_server.kafka, "--topic", name, check=False)
    assert result.returncode == 1
    assert "not delivered: Broker: " in result.stderr


def test_datagen_names_a_broker_that_is_not_there():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        result = run_weir("datagen", "--kafka", address, check=False)
    assert result.returncode == 1
    assert f"no Kafka broker answers at {address}" in result.stderr


def run_demo(tmp_path, *file):
    (scratch := tmp_path / "scratch").mkdir()
    sanitizers = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    result = subprocess.run(
        [Path(__file__).parents[2] / "tools/demo.sh", weir_binary(), *file],
        env={"PATH": "/usr/bin:/bin", "TMPDIR": str(scratch), **sanitizers},
        capture_output=True,
        text=True,
        check=False,
    )
    assert list(scratch.iterdir()) == []
    return result


def test_the_demo_runs_to_its_end(tmp_path):
    result = run_demo(tmp_path)
    assert result.returncode == 0, result.stderr
    assert "all 200000 records arrived" in result.stdout


def test_the_demo_fails_loudly(tmp_path):
    (tmp_path / "f").write_text("a,b\n")
    result = run_demo(tmp_path, tmp_path / "f")
    assert result.returncode == 1
    assert "CSV" in result.stderr
