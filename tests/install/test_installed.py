"""For `make test-install`: an installed Weir does the main job, with nothing of its build."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from harness import Server, kafka, lake, run_weir, sql, weir_binary
from harness.manual import pages
from harness.reader import Reader

pytestmark = pytest.mark.timeout(3600)  # A clone is built.

# What glibc itself brings.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util)|ld-linux-x86-64)\.so\.\d")


@pytest.fixture(scope="module", params=["package", "clone"])
def prefix(request, tmp_path_factory):
    """Somewhere else than where it was put, with a space in its path."""
    root = tmp_path_factory.mktemp(request.param)
    first, build = root / "first", weir_binary().parent
    first.mkdir()
    if request.param == "package":
        [archive] = build.glob(f"weir-{run_weir('--version').stdout.split()[1]}-*.tar.gz")
        subprocess.run(["tar", "-xzf", archive, "-C", first, "--strip-components=1"], check=True)
    else:
        clone = root / "weir"  # Of the last commit, as the README has it.
        subprocess.run(["git", "clone", build.parents[1].as_uri(), clone], check=True)
        subprocess.run(["make", "install", f"PREFIX={first}"], cwd=clone, check=True)
        shutil.rmtree(clone)
    yield first.rename(root / "moved away")
    shutil.rmtree(root)


@pytest.fixture
def installed(prefix, tmp_path):
    """Makes it the program that the harness runs, with no variables but a bare PATH and HOME."""
    variables = {"WEIR_BINARY": str(prefix / "bin/weir"), "PATH": os.defpath, "HOME": str(tmp_path)}
    with mock.patch.dict(os.environ, variables, clear=True):
        yield prefix


def is_foreign(library, prefix):
    return not (library.resolve().is_relative_to(prefix) or SYSTEM_LIBRARY.fullmatch(library.name))


def test_it_links_only_to_its_own_libraries_and_glibc(installed):
    listing = subprocess.run(["ldd", weir_binary()], capture_output=True, text=True, check=True)
    assert "not found" not in listing.stdout
    libraries = [Path(path) for path in re.findall(r"=> (.+) \(0x", listing.stdout)]
    assert any("duckdb" in library.name for library in libraries)
    assert [library for library in libraries if is_foreign(library, installed)] == []


def test_a_missing_library_is_not_taken_from_the_build(installed, tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(weir_binary(), tmp_path / "bin")
    listing = subprocess.run(["ldd", alone], capture_output=True, text=True, check=True)
    assert re.search(r"libduckdb\S* => not found", listing.stdout)


def test_it_has_the_files_for_running_it_as_a_service(installed):
    names = {file.name for file in (installed / "share/weir").iterdir()}
    assert names == {"LICENSE", "licenses", "weir.service", "weir.toml"}


def test_it_has_the_licences_of_what_it_brings_and_not_of_its_tools(installed):
    licenses = installed / "share/weir/licenses"
    index = (licenses / "index.txt").read_text()
    assert re.search(r"^libduckdb [\d.]+: MIT$", index, re.M)
    listed = {line.split()[0] for line in index.splitlines()}
    assert {"libarrow", "libstdcxx", "nlohmann_json"} <= listed
    assert not {"cmake", "gtest"} & listed
    assert "Apache License" in (licenses / "libarrow/LICENSE.txt").read_text()


def test_the_tutorial_works(installed, tmp_path):
    with Server(tmp_path / "server") as server:
        reader = Reader(server, tmp_path / "reader")
        reader.follow(pages()["tutorial"].examples)


def test_records_are_a_table_and_come_back_from_the_lake(installed, tmp_path):
    values = run_weir("datagen", "--count", "5000").stdout.encode().splitlines()
    with Server(tmp_path) as server:
        kafka.produce(server, "clicks", values)
        server.restart(kill=True)
        assert lake.scan(server, "clicks").num_rows == 5000
        server.restart()
        assert [record.value for record in kafka.consume(server, "clicks")] == values

        # Time zones and libraries that are loaded on demand could still come from the build.
        in_tokyo = (
            "SELECT day(min(ts) AT TIME ZONE 'Asia/Tokyo'), hour(min(ts) AT TIME ZONE 'Asia/Tokyo')"
        )
        assert sql.query(server, f"{in_tokyo} FROM clicks") == [(1, 9)]
        mapped = re.findall(r" (/.*\.so[.\d]*)\n", Path(f"/proc/{server.pid}/maps").read_text())
        assert {library for library in mapped if is_foreign(Path(library), installed)} == set()
