"""Shows that the simulation can fail: builds it with each of some bugs, and looks for a seed.

The changed file's batch is compiled apart and linked ahead of its library, so the checkout stays as
it is.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.sources import ROOT, batches

PROGRAM = "simulation_test"
SEEDS = 100


@dataclass(frozen=True)
class Bug:
    what: str
    file: str
    right: str
    wrong: str

    def planted(self) -> str:
        text = (ROOT / self.file).read_text()
        if text.count(self.right) != 1:
            raise ValueError(f"{self.file} no longer has exactly one `{self.right}`")
        return text.replace(self.right, self.wrong)


BUGS = (
    Bug("the log is not synced", "src/log/segment.cc", "\n  file_->Sync();", "\n"),
    Bug("a data file is not synced", "src/iceberg/parquet_io.cc", "file_->Sync();", ""),
    Bug(
        "a checkpoint ignores a failed flush",
        "src/table/store_checkpoints.cc",
        "  FlushEverywhere(context, parts.pacer, plan);",
        "try { FlushEverywhere(context, parts.pacer, plan); } catch (const Error&) {}",
    ),
    Bug(
        "a checkpoint does not trim the log",
        "src/table/store_checkpoints.cc",
        "parts.log->Trim(plan.version, plan.segments_to_keep);",
        "",
    ),
    Bug(
        "a read of the past sees later rows",
        "src/table/piece.cc",
        "if (bounds().max_version <= version) return source;",
        "if (bounds().min_version <= version) return source;",
    ),
    Bug(
        "a file's later deletes do not reach Iceberg",
        "src/table/files/lake_side.cc",
        "deleted->size() == deletes.count",
        "deletes.count > 0",
    ),
    Bug(
        "an outer join keeps a padded row that has found a match",
        "src/views/engine/join.cc",
        "GiveAlone(row, before, -weight);",
        "",
    ),
)


def build_with(bug: Bug, build: Path, scratch: Path) -> Path:
    source, unit, program = scratch / "planted.cc", scratch / "planted.o", scratch / PROGRAM
    [batch] = [batch for batch in batches(build) if ROOT / bug.file in batch.files]
    source.write_text(
        "".join(
            bug.planted() if file == ROOT / bug.file else f'#include "{file}"\n'
            for file in batch.files
        )
    )
    link = subprocess.check_output(
        ["ninja", "-t", "commands", PROGRAM], cwd=build, text=True
    ).splitlines()[-1]
    for command in (
        f"{batch.command.split(' -o ')[0]} -w -o '{unit}' -c '{source}'",
        link.replace(f" -o {PROGRAM} ", f" '{unit}' -o '{program}' "),
    ):
        subprocess.run(command, shell=True, cwd=build, check=True)
    return program


def failing_seed(program: Path) -> int | None:
    """A seed that only ends the process, as by an assertion, does not count."""
    result = subprocess.run(
        [program, "--gtest_filter=*.KeepsItsPromises*"],
        env=os.environ | {"WEIR_SEEDS": f"0-{SEEDS - 1}"},
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.search(r"WEIR_SEEDS=(\d+)", result.stdout)
    return int(found[1]) if found else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help=f"where {PROGRAM} has been built")
    build = parser.parse_args().build.resolve()
    if (seed := failing_seed(build / PROGRAM)) is not None:
        print(f"Seed {seed} fails with no bug planted, so a failure would prove nothing.")
        return 1
    all_found = True
    for bug in BUGS:
        with tempfile.TemporaryDirectory() as scratch:
            seed = failing_seed(build_with(bug, build, Path(scratch)))
        print(f"{bug.what}: {'NOT FOUND' if seed is None else f'found by seed {seed}'}", flush=True)
        all_found &= seed is not None
    return 0 if all_found else 1


if __name__ == "__main__":
    sys.exit(main())
