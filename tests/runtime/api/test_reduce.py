# Ranks: 1x1 2x3
"""Reductions against NumPy, and sums that are the same under every sharding."""

import itertools
import math

import numpy
import pytest
import shale
import shale.numpy as np
from oracle import SPECS, TYPES, corners, place, sample

PLAIN = "sum prod max min mean var std argmax argmin".split()
NAMES = [*PLAIN, *(f"nan{name}" for name in PLAIN), "any", "all", "count_nonzero", "ptp"]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_reduction_of_every_type(agree, backend, dtype):
    x = sample(dtype, 4, 5)
    for name, axis in zip(NAMES, itertools.cycle([0, 1, None])):
        agree(name, x, axis, ulps=4, of_largest=True)


def test_axes_and_empty_arrays(agree):
    for name in ("sum", "max", "var", "argmin", "all"):
        for shape in [(), (1,), (0, 3), (2, 5, 3)]:
            for axis, keepdims in [(None, True), (-1, True), (1, False), (3, False)]:
                agree(name, sample("float64", *shape), axis, keepdims=keepdims, ulps=8)
    for name, axes in itertools.product(("sum", "min", "mean"), [(), (0, 2), (-1, 1), (1, 1)]):
        agree(name, sample("int16", 2, 5, 3), axes)


def test_keywords(agree):
    mask = sample("bool", 5, seed=3)
    for dtype in ("int8", "float32", "complex128"):
        x = sample(dtype, 4, 5)
        for name in ("sum", "prod", "max", "min"):
            agree(name, x, 1, initial=2)
            agree(name, x[:0], 0, initial=2)
            agree(name, x, where=mask, ulps=8)
            agree(name, x, 0, where=mask, initial=1)
        for name in ("mean", "var", "nanstd", "any"):
            agree(name, x, 1, where=mask, ulps=8)
        for ddof in (1, 0.5, 4, 9):
            agree("var", x, 0, ddof=ddof, ulps=8)
        for result in ("bool", "uint8", "float64", "complex128"):
            agree("sum", abs(x) * 40, 0, dtype=result if dtype == "int8" else "complex128", ulps=4)
        agree("mean", x, dtype="complex128", ulps=4)
    agree("mean", sample("int8", 4, 5), 1, dtype="int32")
    agree("nanvar", sample("float64", 4, 5), 0, ddof=4)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_nan_wherever_it_lies(agree, dtype):
    x = sample(dtype, 7, 6)
    x[range(6), range(6)] = x[3, 5] = numpy.nan
    for name in NAMES:
        agree(name, x, 1, ulps=4, of_largest=True)
    for name in ("nanmax", "nanmean", "nansum", "argmax"):
        agree(name, x * numpy.nan, 0)
    with pytest.raises(ValueError, match="All-NaN"):
        np.nanargmax(place(x * numpy.nan, "xy"), 0).tolist()


def test_extremes_at_the_limits_of_each_type(agree):
    for dtype, name in itertools.product(TYPES, ("max", "min", "argmax", "argmin")):
        agree(name, numpy.repeat(corners(dtype)[:, None], 2, 1), 1)


def test_norms_and_traces(agree):
    orders = [None, 0, 1, -1, 3, 0.5, numpy.inf, -numpy.inf, "fro"]
    for dtype, order in itertools.product(("int8", "float32", "complex128"), orders):
        for axis in (1, (2, 0)):
            agree("linalg.norm", sample(dtype, 3, 4, 5), order, axis, axis == 1, ulps=16)
    for dtype, offset in itertools.product(("bool", "int8", "float32"), (0, 2, -1, 9)):
        agree("trace", sample(dtype, 3, 4, 5), offset, 2, 0)


def test_sums_are_as_accurate_as_pairwise(backend):
    x = numpy.full((1 << 10, 1 << 10), 0.1, "float32")
    for spec in SPECS[:3]:
        assert abs(float(place(x, spec).sum()) / (x.size * float(x[0, 0])) - 1) < 4e-7


@pytest.fixture
def reproducible():
    shale.set_option("reproducible", True)
    yield
    shale.set_option("reproducible", False)


def wild(dtype, *shape, seed=0):
    rng = numpy.random.default_rng(seed)
    return (rng.normal(size=shape) * 10 ** rng.uniform(-6, 6, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_reproducible_bits(backend, reproducible, dtype):
    """The spec ("-", "-") adds as one rank would, and the others as 2, 3 and 6."""
    a, b = wild(dtype, 23, 301), wild(dtype, 301, 5, seed=1)
    seen = set()
    for first, second in zip(SPECS, [*SPECS[1:5], SPECS[0], *SPECS[5:]], strict=True):
        x, y = place(a, first), place(b, second)
        results = x.sum(), x.sum(0), x.var(1), x @ y, x[0] @ y[:, 0], (x + 1j * x[::-1]).mean()
        shale.eval(results)
        seen.add(b"".join(numpy.asarray(result).tobytes() for result in results))
    assert len(seen) == 1
    eps = numpy.finfo(dtype).eps
    assert abs(float(results[0]) - math.fsum(a.flat)) <= eps * max(abs(a).max(), abs(a.sum()))
    assert (abs(numpy.asarray(results[3]) - a.astype("g") @ b) <= 2 * eps * abs(a) @ abs(b)).all()


def test_reproducible_sums_at_the_corners(agree, reproducible):
    for dtype in ("float32", "float64"):
        x = corners(dtype)
        pairs = numpy.stack(numpy.broadcast_arrays(x[:, None], x, x[0]), -1)
        agree("sum", pairs, -1, ulps=1)
        agree("sum", pairs[:0], 0)
    agree("matmul", numpy.array([[1e200, 1]]), numpy.array([[1e-200], [1]]))
    assert float(np.asarray([1e16, 1, -1e16, 1]).sum()) == 2


def test_a_reproducible_product_stores_no_terms(reproducible):
    a = place(wild("float64", 256, 256), "xy")
    shale.eval(a)
    before = shale.stats()
    shale.eval(a @ a)
    assert shale.stats()["peak_bytes"] <= max(before["peak_bytes"], before["live_bytes"] + 2**22)
