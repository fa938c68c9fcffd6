"""`make simulate-bugs` is too slow for each change, but what it edits must still be there."""

import pytest

from tools.plant_bugs import BUGS, ROOT


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.what)
def test_it_can_be_planted(bug):
    assert bug.planted() != (ROOT / bug.file).read_text()
