"""Sorting and order statistics."""

# Ranks: 1x1 1x2 1x3 2x3 1x7

import numpy
import pytest
import shale
import shale.numpy as np
from every_spec import assert_same, compare, numbers, refused_alike

SPECIAL = numpy.array(
    [0.0, -numpy.nan, -0.0, numpy.inf, 3, -5e-324, numpy.nan, -numpy.inf, 0, 3, -2]
)
RANDOM = numpy.random.default_rng(1)


@pytest.fixture(autouse=True)
def split_everything():
    shale.set_option("split-threshold", "0")


def both(np, a, axis=-1):
    return np.sort(a, axis), np.argsort(a, axis, stable=True)


@pytest.mark.parametrize("shape", [(0,), (1,), (2,), (13,), (2, 11), (7, 3), (3, 0), (2, 3, 2)])
def test_every_axis_with_ties(shape):
    axes = [None, *range(len(shape))]
    compare(lambda np, a: [both(np, a, axis) for axis in axes], numbers(*shape, below=5), limit=6)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64"])
def test_integers_to_their_limits(dtype):
    host = RANDOM.integers(0, 2**64, 29, "uint64").astype(dtype)
    if dtype != "bool":
        host[::5], host[1::7] = numpy.iinfo(dtype).max, numpy.iinfo(dtype).min

    def program(np, a):
        return *both(np, a), *(np.searchsorted(np.sort(a), a, side) for side in ("left", "right"))

    compare(program, host, limit=2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nan_is_last_and_zeros_are_equal(dtype):
    def program(np, a):
        negatives = np.signbit(np.sort(a, stable=True)[:-2]).sum()  # else NumPy may lose a -0.0
        return *both(np, a), negatives, np.searchsorted(np.sort(a), a)

    compare(program, SPECIAL.astype(dtype), limit=2)


def test_complex_numbers():
    host = numpy.empty(16, complex)
    host.real, host.imag = numpy.repeat([2, numpy.nan, 1, 2], 4), [numpy.nan, 1, 0, 1] * 4
    compare(lambda np, a: (np.argsort(a, stable=True), np.sort(a).real), host, limit=2)
    for side in "left", "right":
        compare(
            lambda np, a, s=side: np.searchsorted(np.sort(a), a.reshape(2, 8), s), host, limit=1
        )


@pytest.mark.parametrize(
    "host",
    [
        RANDOM.normal(size=100_003),
        RANDOM.zipf(1.3, 50_021),
        numpy.arange(30_011)[::-1] // 3,
        2 ** RANDOM.integers(63, size=20_011) + RANDOM.integers(40, size=20_011),
    ],
)
def test_long_lines(host):
    compare(both, host, limit=1)
    got = np.top_k(shale.shard(np.asarray(host), "x*y"), 777, mode="smallest")
    assert_same(got, [result[:777] for result in both(numpy, host)])


@pytest.mark.parametrize("k", [0, 1, 4, 11])
def test_top_k_breaks_ties_by_index(k):
    def program(np, a):
        if np is not numpy:
            return *np.top_k(a, k), np.sort(a, descending=True)[:, :k]
        order = numpy.argsort(-a, stable=True)[:, :k]
        return numpy.take_along_axis(a, order, -1), order, -numpy.sort(-a)[:, :k]

    compare(program, numbers(2, 11, below=4), limit=4)


def test_several_keys_and_sorting_in_place():
    def program(np, a):
        order = np.lexsort(a)
        a[1:].sort()
        return order, a

    compare(program, numbers(3, 13, below=3), limit=3)


def test_searchsorted():
    def program(np, a, v):
        return np.searchsorted(a, v), a[:2].searchsorted(v / 2, "right"), a.searchsorted(5)

    compare(program, numpy.array([1, 1, 3, 5, 5, 5, 5, 5, 5, 8, 8]), numbers(3, 7, below=10))


@pytest.mark.parametrize("host", [numbers(3, 7, below=6), SPECIAL, SPECIAL[:0], numpy.ones(9)])
def test_unique(host):
    compare(lambda np, a: (np.unique(a), *np.unique(a, True, True, True)), host, limit=3)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_median_and_quantiles(dtype):
    def program(np, a):
        return (
            np.median(a), np.median(a, 0), np.median(a, (0, -1), keepdims=True), np.median(a[:0]),
            np.quantile(a, 0.3, 1), np.quantile(a, [[0, 0.55], [0.9, 1]], (2, 0), keepdims=True),
            np.percentile(a, 62.5), np.quantile(a, 1),
            np.median(np.where(a > 90, np.nan, a), 2),
            np.quantile(np.where(a > 90, np.nan, a), [0.1, 0.5], 2),
            *(np.percentile(a, [10, 50, 75], 1, method=method)
              for method in ("lower", "higher", "nearest", "midpoint")),
        )  # fmt: skip

    compare(program, numbers(3, 4, 5, dtype=dtype), limit=2)


@pytest.mark.parametrize(
    "program",
    [
        lambda np, a: np.sort(a, 2),
        lambda np, a: np.sort(a[0, 0]),
        lambda np, a: np.partition(a, 7),
        lambda np, a: np.lexsort([a, a.T]),
        lambda np, a: np.searchsorted(a, 1),
        lambda np, a: np.median(a, (0, 0)),
        lambda np, a: np.quantile(a, 1.5),
        lambda np, a: np.percentile(a, a[0] - 100),
        lambda np, a: np.quantile(a * 1j, 0.5),
        lambda np, a: np.quantile(a, 0.5, method="best"),
    ],
)
def test_errors(program):
    refused_alike(program, numbers(3, 7))
