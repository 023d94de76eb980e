# Ranks: 1x1 1x3 1x7
"""New arrays against NumPy, and random ones against their definition."""

import itertools
import math

import numpy
import pytest
import shale
import shale.numpy as np
from oracle import INTEGERS, SPECS, TYPES, sample


def test_constants(agree):
    for dtype in TYPES:
        agree("zeros", (2, 0), dtype)
        agree("ones", (3, 4), dtype)
        agree("full", (2, 3), 2.5, dtype)
        agree("full_like", sample(dtype, 5), 7)
        agree("eye", 3, 4, 1, dtype)
    for value in (True, 1, 2**63, 1.5, 1j, sample("int8", 3), sample("int8", 2)):
        agree("full", (2, 3), value)
    agree("full", 3, 300, "int8")
    agree("zeros", (2, -1))
    agree("zeros", (2**40, 2**40))
    agree(lambda np: np.add(x := np.ones((3, 4)), np.arange(4), out=x))


def test_ranges(agree, backend):
    for arguments in [(5,), (3, -8, -3), (2, 2), (2**62, 2**62 + 3), (0, 1, 0.1), (1, -1.3, -0.3)]:
        agree("arange", *arguments)
    for dtype in ("int8", "float16", "float32", "complex128"):
        agree("arange", 0.5, 7, 1.7, dtype=dtype)
        agree("linspace", -3, 4, 6, dtype=dtype)
    for count, endpoint in itertools.product((-1, 0, 1, 2, 11), (True, False)):
        agree("linspace", -1, 0.7, count, endpoint)
    agree("linspace", sample("float32", 3), sample("float32", 2, 1, seed=1), 5, ulps=1)
    agree("arange", 0, numpy.inf)


def test_grids_and_triangles(agree):
    vectors = sample("int8", 2), sample("float32", 3), sample("float64", 2, 2)
    for count, indexing, sparse in itertools.product((1, 2, 3), ("xy", "ij"), (False, True)):
        agree("meshgrid", *vectors[:count], indexing=indexing, sparse=sparse)
    agree("indices", (2, 3, 4))
    agree(lambda np: np.mgrid[0:3, 1:2:5j])
    agree(lambda np: np.fromfunction(lambda i, j: 10 * i + j, (3, 4), dtype="int16"))
    for k, shape in itertools.product((-5, -1, 0, 2), [(4,), (3, 5), (2, 4, 3)]):
        for name in ("tril", "triu", "diag"):
            agree(name, sample("int8", *shape), k)
        agree("tri", 3, 5, k)


def philox_words(seed, draw, count):
    """NumPy has the same cipher. It counts up before each block."""
    return numpy.random.Philox(key=seed, counter=((draw << 64) - 1) % 2**256).random_raw(count)


@pytest.mark.parametrize("spec", SPECS)
def test_random_bits_depend_only_on_seed_draw_and_index(spec):
    shape, count = (5, 9, 3), 135
    rng = np.random.default_rng(42)

    def drawn(array):
        return numpy.asarray(shale.shard(array, spec)).ravel()

    assert (drawn(rng.random(shape)) == (philox_words(42, 0, count) >> 11) / 2**53).all()
    halves = philox_words(42, 1, count).view("uint32")[:count]
    assert (drawn(rng.random(shape, "float32")) == (halves >> 8) / 2**24).all()
    words = philox_words(42, 2, count).tolist()
    assert drawn(rng.integers(-5, 1000, shape)).tolist() == [(w * 1005 >> 64) - 5 for w in words]
    pairs = ((philox_words(42, 3, count + 1) >> 11) / 2**53).reshape(-1, 2).tolist()
    normal = [
        math.sqrt(-2 * math.log(1 - u)) * turn(2 * math.pi * v)
        for u, v in pairs
        for turn in (math.cos, math.sin)
    ]
    assert drawn(rng.standard_normal(shape)).tolist() == normal[:count]


def test_distributions():
    rng, n = np.random.default_rng(7), 40_000
    for x, mean, deviation in [
        (rng.uniform(-1, 3, n), 1, 4 / 12**0.5),
        (rng.normal(2, 3, n), 2, 3),
        (rng.standard_normal(n, "float32"), 0, 1),
        (rng.integers(0, 3 << 62, n, "uint64") / 2**62, 1.5, 3 / 12**0.5),
        (rng.integers(0, 3 << 62, n, "uint64") % 3, 1, (2 / 3) ** 0.5),
        (rng.integers(-(2**63), 2**63, n) / 2**63, 0, 2 / 12**0.5),
    ]:
        assert abs(float(x.mean()) - mean) < 4 * deviation / n**0.5
        assert abs(float(x.std()) / deviation - 1) < 0.02
    for dtype in INTEGERS:
        top = numpy.iinfo(dtype).max
        x = rng.integers(top - 2, top + 1 - (dtype == "uint64"), 99, dtype, dtype == "uint64")
        assert x.dtype == dtype and set(x.tolist()) == {top - 2, top - 1, top}
    x = rng.integers(np.asarray([0, 10]), np.asarray([2, 13]), (99, 2))
    assert (x.min(0).tolist(), x.max(0).tolist()) == ([0, 10], [1, 12])
    assert rng.normal(np.asarray([1.0, 2.0]), 0).tolist() == [1, 2]


def test_bad_parameters():
    rng = np.random.default_rng(0)
    for draw in (
        lambda: rng.integers(3, 3),
        lambda: rng.integers(0, 257, 4, "uint8"),
        lambda: rng.integers(-1, 5, 4, "uint8"),
        lambda: rng.integers(np.asarray([0, 5]), 5).tolist(),
        lambda: rng.normal(0, -1),
        lambda: rng.normal(0, np.asarray([1, -1])).tolist(),
        lambda: rng.uniform(np.zeros(3), 1, 4),
        lambda: rng.random(-1),
    ):
        with pytest.raises(ValueError):
            draw()
    with pytest.raises(TypeError):
        rng.random(3, "int8")
