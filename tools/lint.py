"""Runs clang-format and clang-tidy on all C++, ruff on all Python, and mypy outside tests."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.private_names import clashes
from tools.sources import ROOT
from tools.tidy import tidy


def source_files(under: list[str], *suffixes: str) -> list[str]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *under],
        text=True,
    )
    return [name for name in listing.split("\0") if name.endswith(suffixes) and Path(name).exists()]


def passes(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files], check=False).returncode == 0


def has_distinct_names(cxx: list[str]) -> bool:
    found = clashes(Path(name).parent for name in cxx)
    for clash in found:
        print(clash)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--build", type=Path, help="check, with this configured build directory")
    mode.add_argument("--format", action="store_true", help="rewrite the files' layout instead")
    parser.add_argument("paths", nargs="*", help="only the files under these")
    arguments = parser.parse_args()

    os.chdir(ROOT)
    cxx = source_files(arguments.paths, ".cc", ".h")
    python = source_files(arguments.paths, ".py")
    if arguments.format:
        verdicts = {
            "clang-format": passes(["clang-format", "-i"], cxx),
            "ruff imports": passes(["ruff", "check", "--quiet", "--select=I", "--fix"], python),
            "ruff format": passes(["ruff", "format", "--quiet"], python),
        }
    else:
        verdicts = {
            "clang-format": passes(["clang-format", "--dry-run", "--Werror"], cxx),
            "ruff format": passes(["ruff", "format", "--check"], python),
            "ruff": passes(["ruff", "check"], python),
            "mypy": passes(["mypy"], [name for name in python if not name.startswith("tests/")]),
            "private names": has_distinct_names(cxx),
            "clang-tidy": tidy(arguments.build, [name for name in cxx if name.endswith(".cc")]),
        }
    for tool, passed in verdicts.items():
        print(f"{tool}: {'ok' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
