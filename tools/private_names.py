"""Finds names that would change their meaning when a directory's files are compiled as one text.

The compiler reports most such clashes, but only within one batch, and it lets a private function
overload or hide another without a word. Declarations are known by standing at the left margin.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from tools.sources import project_headers

DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|enum|concept|using) (?!enum |namespace )(\w+)\b(?!::)"
    r"|(?!using |template|static_assert|namespace )[\w[].*?[ &*](\w+)(?:\(| =|[{[;])"
    r"|(?![A-Z_]+\()(\w+)\().*",
    re.M,
)
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
COMMENT_OR_STRING = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*"|//[^\n]*', re.S)
BARE_NAME = re.compile(r"(?<![.:\w])(?<!->)\w+")


@cache
def code_of(file: Path) -> str:
    return COMMENT_OR_STRING.sub("", file.read_text())


def declarations(text: str) -> dict[str, str]:
    """Each name, and the line that declares it."""
    found = {match[1] or match[2] or match[3]: match[0] for match in DECLARATION.finditer(text)}
    found.pop("operator", None)
    return found


@cache
def public_declarations(header: Path) -> dict[str, str]:
    return declarations(code_of(header))


def clashes_among(files: list[Path]) -> Iterator[str]:
    owners: dict[str, dict[Path, str]] = defaultdict(dict)
    for file in files:
        for name, line in declarations("".join(PRIVATE_PART.findall(file.read_text()))).items():
            owners[name][file] = line
    headers = sorted({header for file in files for header in project_headers(file)})
    public = {name: header for header in headers for name in public_declarations(header)}
    uses = {file: set(BARE_NAME.findall(code_of(file))) for file in files}
    for name, lines in owners.items():
        (first, line), *others = lines.items()
        is_one_alias = line.startswith("using ") and len(set(lines.values())) == 1
        if others and not is_one_alias:
            yield f"{first}: the private name {name} is also one of {others[0][0].name}"
        users = [file for file in files if name in uses[file] and file not in lines]
        if users and name in public:
            yield (
                f"{first}: the private name {name} could hide that of {public[name].name} "
                f"from {users[0].name}"
            )


def clashes(directories: Iterable[Path]) -> list[str]:
    return [
        clash
        for directory in sorted(set(directories))
        for clash in clashes_among(sorted(directory.glob("*.cc")))
    ]
