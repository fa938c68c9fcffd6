"""Runs clang-tidy on what has changed since it was last found clean.

Most of its time goes to outside headers, so each of the build's batches is checked as one text.
Only a single file can fail: a group that has findings is split.
"""

import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.sources import ROOT, batches, project_headers


@dataclass(frozen=True)
class Unit:
    file: Path
    flags: tuple[str, ...]
    verdict: Path  # Exists once the file has been found clean.


def clang_flags(gcc_command: str) -> tuple[str, ...]:
    """What clang needs to parse a file as GCC does. It cannot read GCC's precompiled headers."""
    compiler, *words = shlex.split(re.sub(r" -include \S+| -o \S+| -c \S+", "", gcc_command))
    toolchain = Path(compiler).parent.parent
    target = Path(compiler).name.removesuffix("-g++")
    return (
        f"--target={target}",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain / target / 'sysroot'}",
        *(word for word in words if not word.startswith("-W")),
    )


def make_unit(file: Path, flags: tuple[str, ...]) -> Unit:
    """Outside headers are covered by the flags, which name the environment by its own hash."""
    inputs = [file, ROOT / ".clang-tidy", ROOT / ".ci/environment.yml"]
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for path in [*inputs, *sorted(project_headers(file))]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return Unit(file, flags, Path(os.environ["WEIR_CACHE"]) / "tidy" / digest.hexdigest())


def run_tidy(file: Path, flags: tuple[str, ...], *options: str) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options]
    return subprocess.run(
        [*command, str(file), "--", *flags], capture_output=True, text=True, check=False
    )


def check_together(group: list[Unit]) -> list[list[Unit]]:
    """The parts of the group that are still in doubt."""
    seen: set[str] = set()
    lines: list[str] = []
    owners: list[Unit] = []
    for unit in group:
        own = unit.file.read_text().splitlines()
        lines += ["" if line in seen else line for line in own]
        owners += [unit] * len(own)
        seen.update(line for line in own if line.startswith("#include"))
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as text:
        text.write("\n".join(lines) + "\n")
        text.flush()
        result = run_tidy(Path(text.name), (*group[0].flags, f"-iquote{group[0].file.parent}"))
    if result.returncode == 0:
        for unit in group:
            unit.verdict.touch()
        return []
    # A clash with a header shows in the group's own text only as a note.
    place = rf"^{re.escape(text.name)}:(\d+):\d+: "
    numbers = re.findall(place + "error", result.stdout, re.M)
    numbers = numbers or re.findall(place + "note", result.stdout, re.M)
    blamed = {owners[int(number) - 1] for number in numbers} or set(group)
    rest = [unit for unit in group if unit not in blamed]
    return [[unit] for unit in group if unit in blamed] + ([rest] if rest else [])


def check(group: list[Unit]) -> bool:
    if len(group) > 1:
        return all([check(part) for part in check_together(group)])  # noqa: C419
    result = run_tidy(group[0].file, group[0].flags)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    group[0].verdict.touch()
    return True


def tidy(build: Path, files: list[str]) -> bool:
    (Path(os.environ["WEIR_CACHE"]) / "tidy").mkdir(parents=True, exist_ok=True)
    unplaced = {ROOT / name for name in files}
    groups = []
    for batch in batches(build):
        flags = clang_flags(batch.command)
        units = [make_unit(file, flags) for file in batch.files if file in unplaced]
        unplaced.difference_update(batch.files)
        if in_doubt := [unit for unit in units if not unit.verdict.exists()]:
            groups.append(in_doubt)
    for file in sorted(unplaced):
        print(f"{file} is in no CMake target")
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return all(list(pool.map(check, groups))) and not unplaced
