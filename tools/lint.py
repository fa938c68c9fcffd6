"""Runs clang-format and clang-tidy on all C++, ruff on all Python, and mypy outside tests."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def source_files(under: list[str], *suffixes: str) -> list[str]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *under],
        text=True,
    )
    return [name for name in listing.split("\0") if name.endswith(suffixes) and Path(name).exists()]


def passes(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files], check=False).returncode == 0


def clang_flags(gcc_command: str) -> list[str]:
    """What clang needs to parse a file as GCC does. It cannot read GCC's precompiled headers."""
    compiler, *words = shlex.split(re.sub(r" -include \S+| -o \S+| -c \S+", "", gcc_command))
    toolchain = Path(compiler).parent.parent
    target = Path(compiler).name.removesuffix("-g++")
    return [
        f"--target={target}",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain / target / 'sysroot'}",
        *(word for word in words if not word.startswith("-W")),
    ]


def project_headers(file: Path, found: set[Path]) -> set[Path]:
    for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
        for header in (ROOT / "src" / name, ROOT / "tests" / name, file.parent / name):
            if header.exists() and header not in found:
                found.add(header)
                project_headers(header, found)
    return found


def tidy_one(file: Path, flags: list[str]) -> bool:
    """A clean verdict is remembered under the hash of all that it depends on.

    Outside headers are covered by the flags, which name the environment by its own hash.
    """
    inputs = [file, ROOT / ".clang-tidy", ROOT / ".ci/environment.yml"]
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for path in [*inputs, *sorted(project_headers(file, set()))]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    clean = Path(os.environ["WEIR_CACHE"]) / "tidy" / digest.hexdigest()
    if clean.exists():
        return True

    result = subprocess.run(
        ["clang-tidy", "--quiet", str(file), "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    clean.parent.mkdir(parents=True, exist_ok=True)
    clean.touch()
    return True


def tidy(build: Path, files: list[str]) -> bool:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}

    def check(name: str) -> bool:
        if ROOT / name not in commands:
            print(f"{name} is in no CMake target")
            return False
        return tidy_one(ROOT / name, clang_flags(commands[ROOT / name]))

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return all(list(pool.map(check, files)))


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
            "clang-tidy": tidy(arguments.build, [name for name in cxx if name.endswith(".cc")]),
        }
    for tool, passed in verdicts.items():
        print(f"{tool}: {'ok' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
