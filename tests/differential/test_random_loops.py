"""A short, fixed run of loops.py. `make test-random` runs a long one."""

# Ranks: 1 3

import pytest
import shale
from loops import search


@pytest.mark.parametrize(
    ("count", "options"),
    [(150, {}), (40, {"split_threshold": 0, "poison": 1}), (8, {"compile_threshold": 0})],
)
def test_loops_that_are_taken_agree_with_python(count, options):
    first = 1000 * count * shale.size()
    faults, taken, _ = search(range(first, first + count), **options)
    assert not faults, "\n".join(faults)
    assert taken > 0.6


def test_loops_that_are_left_agree_with_python():
    faults, taken, _ = search(range(40), loops=0)
    assert not faults, "\n".join(faults)
    assert taken == 0
