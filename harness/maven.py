"""Java libraries for tests, fetched once into the user's cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("WEIR_CACHE", Path.home() / ".cache/weir"))
REPOSITORY = CACHE / "maven"


def jar(group: str, artifact: str, version: str) -> Path:
    """Without its dependencies."""
    path = REPOSITORY.joinpath(*group.split("."), artifact, version, f"{artifact}-{version}.jar")
    if not path.exists():
        _run_goal("get", f"-Dartifact={group}:{artifact}:{version}", "-Dtransitive=false")
    return path


def write_class_path(pom: Path, profile: str, listing: Path) -> None:
    """Lists the jars that the profile depends on, directly or not."""
    _run_goal("build-classpath", f"--file={pom}", f"-P{profile}", f"-Dmdep.outputFile={listing}")


def _run_goal(goal: str, *options: str) -> None:
    REPOSITORY.mkdir(parents=True, exist_ok=True)
    command = [
        *("mvn", "--batch-mode", "--quiet", "--update-snapshots"),
        f"-Dmaven.repo.local={REPOSITORY}",
        f"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:{goal}",
        *options,
    ]
    subprocess.run(command, cwd=REPOSITORY, env=_environment(), check=True)


def _environment() -> dict[str, str]:
    """Prefers the machine's own Maven and Java, which know its mirrors and certificates."""
    outside = os.pathsep.join(d for d in os.get_exec_path() if not d.startswith(sys.prefix + "/"))
    if shutil.which("mvn", path=outside) is None:
        return dict(os.environ)
    return {k: v for k, v in os.environ.items() if not v.startswith(sys.prefix)} | {"PATH": outside}
