"""Vector casts have no branches, and still give the interpreter's bits, and NumPy's."""
# Ranks: 1 only

import numpy
import pytest
import shale
import shale.numpy as np
from numpy.testing import assert_array_equal

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
HALVES = numpy.arange(2**16 + 3).astype("u2").view("f2")  # the three make a tail


@pytest.fixture
def both_ways():
    """Gives the bytes of some arrays, which are the same whether interpreted or compiled."""

    def compute(make):
        found = []
        for backend in "interpreter", "jit":
            shale.set_option("backend", backend)
            arrays = make()
            shale.eval(arrays)
            found.append([numpy.asarray(a) for a in arrays])
        for interpreted, compiled in zip(*found, strict=True):
            assert_array_equal(compiled.view("u1"), interpreted.view("u1"))
        return found[1]

    shale.set_option("compile-threshold", 0)
    return compute


def with_neighbours(values, dtype):
    values = numpy.array(values, dtype)
    values = numpy.concatenate([values, *(numpy.nextafter(values, end) for end in (0, numpy.inf))])
    return numpy.concatenate([values, -values, numpy.array([numpy.nan], dtype)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_to_integers(both_ways, dtype):
    edges = with_neighbours([0, 0.5, numpy.inf, *2.0 ** numpy.arange(66)], dtype)
    results = both_ways(lambda: [np.asarray(edges).astype(to) for to in INTEGERS])
    for result in results:
        limits = numpy.iinfo(result.dtype)
        fits = (edges >= limits.min) & (edges < limits.max)
        assert_array_equal(result[fits], edges[fits].astype(result.dtype))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_float16_and_every_tie(both_ways, dtype):
    exact = HALVES[: 0x7C00 + 1].astype(dtype)
    ties = with_neighbours([*exact, *(exact[1:] + exact[:-1]) / 2, 65520, 1e-30, 1e30], dtype)
    wide, narrow = both_ways(
        lambda: [np.asarray(HALVES).astype(dtype), np.asarray(ties).astype("f2")]
    )
    assert_array_equal(wide, HALVES.astype(dtype))
    assert_array_equal(narrow.view("u2"), ties.astype("f2").view("u2"))
