"""The programs of cases.py against NumPy, each under many shardings."""

# Ranks: 1x1 2x3 1x5

import inspect
import itertools

import cases
import numpy
import pytest
import shale
import shale.numpy
from comparing import assert_same

SPECS = [("x", "y"), ("y", "x"), ("x*y", "-"), ("-", "x"), ("-", "y*x"), ("-", "-"), ("y", "-")]
CASES = [
    function
    for _, function in inspect.getmembers(cases, inspect.isfunction)
    if list(inspect.signature(function).parameters) == ["np", "put"]
]


def placer(first, stride):
    """A `put` that takes the specs in turn."""
    turns = itertools.count(first, stride)

    def put(data, dtype=None):
        host = numpy.array(data, dtype)
        return shale.shard(host, SPECS[next(turns) % len(SPECS)][: host.ndim])

    return put


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    want = case(numpy, numpy.array)
    for first, stride in itertools.product(range(len(SPECS)), (0, 1)):
        assert_same(case(shale.numpy, placer(first, stride)), want)
