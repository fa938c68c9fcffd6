"""Java libraries for tests, fetched once into the user's cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def jar(group: str, artifact: str, version: str) -> Path:
    """Without its dependencies."""
    cache = Path(os.environ.get("WEIR_CACHE", Path.home() / ".cache/weir")) / "maven"
    path = cache.joinpath(*group.split("."), artifact, version, f"{artifact}-{version}.jar")
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        command = [
            *("mvn", "--batch-mode", "--quiet", "--update-snapshots"),
            f"-Dmaven.repo.local={cache}",
            "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get",
            f"-Dartifact={group}:{artifact}:{version}",
            "-Dtransitive=false",
        ]
        subprocess.run(command, cwd=cache, env=_environment(), check=True)
    return path


def _environment() -> dict[str, str]:
    """Prefers the machine's own Maven and Java, which know its mirrors and certificates."""
    outside = os.pathsep.join(d for d in os.get_exec_path() if not d.startswith(sys.prefix + "/"))
    if shutil.which("mvn", path=outside) is None:
        return dict(os.environ)
    return {k: v for k, v in os.environ.items() if not v.startswith(sys.prefix)} | {"PATH": outside}
