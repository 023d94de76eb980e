"""Compare a small program with NumPy under every spec of a mesh whose axes are x and y."""

import itertools
import os
import re
import warnings

import numpy
import pytest
import shale
import shale.numpy as np

EXHAUSTIVE = bool(os.environ.get("EXHAUSTIVE"))


def specs(ndim):
    """Each way to give x and y to dimensions, with both orders where they share one."""
    found = []
    for x, y in itertools.product([None, *range(ndim)], repeat=2):
        entries = ["x" if d == x else "y" if d == y else "-" for d in range(ndim)]
        if x is None or x != y:
            found.append(entries)
        else:
            found += [[*entries[:x], both, *entries[x + 1 :]] for both in ("x*y", "y*x")]
    return [", ".join(entries) for entries in found]


def distinct_specs(ndim):
    """One of the specs for each way that they really split: an axis of size 1 splits nothing."""
    idle = set(re.findall(r"(\w+)=1\b", shale.mesh()))

    def effect(spec):
        entries = (re.findall(r"\w+", entry) for entry in spec.split(","))
        return tuple(tuple(axis for axis in entry if axis not in idle) for entry in entries)

    return list({effect(spec): spec for spec in specs(ndim)}.values())


def assert_same(got, want, note=""):
    """Checks this rank's own block too, since replicas could differ."""
    if isinstance(want, tuple | list):
        assert len(got) == len(want), note
        for pair in zip(got, want, strict=True):
            assert_same(*pair, note)
        return
    got, want = np.asarray(got), numpy.asarray(want)
    whole, local, box = numpy.asarray(got), got.local, got.local_slices
    assert (whole.shape, whole.dtype) == (want.shape, want.dtype), note
    numpy.testing.assert_array_equal(local, whole[box], note)
    if want.dtype.kind in "fc":
        slack = 4 * numpy.finfo(want.dtype).eps
        numpy.testing.assert_allclose(whole, want, rtol=slack, atol=slack, err_msg=note)
    else:
        numpy.testing.assert_array_equal(whole, want, note)


def compare(program, *arrays, limit=None):
    """Runs program(np, *arrays) with each array under each of its specs, or under `limit` of them.

    The specs of several arrays advance together, out of step with one another. An exhaustive run
    has no limit.
    """
    with warnings.catch_warnings(action="ignore"):
        want = program(numpy, *(a.copy() for a in arrays))
    choices = [distinct_specs(a.ndim) for a in arrays]
    limit = None if EXHAUSTIVE else limit
    turns = max(map(len, choices))
    for turn in range(turns)[:: -max(1, turns // (limit or turns))]:
        chosen = [own[(turn + 2 * i) % len(own)] for i, own in enumerate(choices)]
        placed = [shale.shard(np.asarray(a), spec) for a, spec in zip(arrays, chosen, strict=True)]
        assert_same(program(np, *placed), want, f"under {chosen}")


def refused_alike(program, *arrays):
    """NumPy raises, and so do we, with the same class and at the call."""
    with pytest.raises(Exception) as expected:  # noqa: B017
        program(numpy, *(a.copy() for a in arrays))
    placed = [shale.shard(np.asarray(a), specs(a.ndim)[-1]) for a in arrays]
    with pytest.raises(expected.type):
        program(np, *placed)


def assigned(a, key, value):
    a[key] = value
    return a


def numbers(*shape, dtype="int64", below=100):
    """Repeatable small integers, in any type."""
    return numpy.random.default_rng(shape).integers(below, size=shape).astype(dtype)
