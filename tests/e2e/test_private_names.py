"""The check that keeps a batched build from changing what a name means."""

import pytest

from tools.private_names import clashes


def private(text):
    return f"namespace {{\n{text}\n}}  // namespace\n"


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ("int Twice(int n);", private("double Twice(double n);"), "Twice is also one of b.cc"),
        ("constexpr int kMost = 1;", private("constexpr int kMost = 1;"), "kMost is also"),
        ("struct Row {};", private("using Row = int;"), "Row is also"),
        ("using Kind = int;", private("using Kind = long;"), "Kind is also"),
        ("int Quote(int n);", "int n = Quote('a');", "Quote could hide that of h.h from b.cc"),
        ("using Kind = int;", private("using Kind = int;"), None),
        ("int Quote(int n);", 'int n = text.Quote("Quote");  // Quote', None),
        ("TEST(A, B) {}", private("TEST(A, C) {}"), None),
    ],
)
def test_finds_only_names_that_a_neighbour_could_mistake(tmp_path, name, one, other, found):
    directory = tmp_path / name  # Files are cached by path, and pytest may use a path again.
    directory.mkdir()
    (directory / "h.h").write_text("int Quote(char c);\n")
    (directory / "a.cc").write_text(private(one))
    (directory / "b.cc").write_text(f'#include "h.h"\n{other}\n')
    assert [found in clash for clash in clashes([directory])] == ([True] if found else [])
