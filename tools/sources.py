"""Which files a C++ file includes, and how the build compiles it."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
QUOTED_INCLUDE = re.compile(r'^#include "(.+)"', re.M)


@dataclass(frozen=True)
class Batch:
    """Files that are compiled as one text, or a file that is compiled alone."""

    files: tuple[Path, ...]
    command: str


@cache
def included_by(file: Path) -> list[Path]:
    places = (ROOT / "src", ROOT / "tests", ROOT, file.parent)
    names = QUOTED_INCLUDE.findall(file.read_text())
    return [place / name for name in names for place in places if (place / name).exists()]


def project_headers(file: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [file]
    while waiting:
        new = set(included_by(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def batches(build: Path) -> list[Batch]:
    found = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        files = included_by(file) if file.parent.name == "Unity" else [file]
        found.append(Batch(tuple(file.resolve() for file in files), entry["command"]))
    return found
