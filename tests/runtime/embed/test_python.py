"""@shale.compile and shale.adopt."""
# Ranks: 1 3

import gc
import weakref

import numpy
import pytest
import shale
import shale.numpy as np
from numpy.testing import assert_array_equal

shale.set_mesh("x=*")
shale.set_option("split-threshold", 0)

WHOLE = numpy.arange(77.0).reshape(11, 7)
TOP, BOTTOM = (11 * r**3 // shale.size() ** 3 for r in (shale.rank(), shale.rank() + 1))


def padded(whole, order="C"):
    """Memory full of NaN, and in it this rank's block with one ghost cell on each side."""
    memory = numpy.full((BOTTOM - TOP + 5, 12), numpy.nan, order=order)
    block = memory[1 : BOTTOM - TOP + 3, 2:11]
    block[1:-1, 1:-1] = whole[TOP:BOTTOM]
    return memory, block


def adopt(block):
    return shale.adopt(block, WHOLE.shape, (TOP, 0), ghosts=1)


def test_a_compiled_function_is_traced_and_planned_once():
    traces = []

    @shale.compile
    def step(u, *, rate):
        traces.append(None)
        u[1:] += rate * u[:-1]
        return u.sum(), -u

    u, expected = np.asarray(WHOLE), WHOLE.copy()
    for t in range(5):
        plans = shale.stats()["plans_built"]
        total, negated = step(u, rate=t / 2)
        assert t == 0 or shale.stats()["plans_built"] == plans
        expected[1:] += t / 2 * expected[:-1]
        assert float(total) == expected.sum()
        assert_array_equal(numpy.asarray(negated), -expected)
    assert_array_equal(numpy.asarray(u), expected)
    assert len(traces) == 1
    assert step.__name__ == "step"
    assert "test_python.py" in step.explain(u, rate=1.0)


def test_shapes_types_and_constants_make_new_traces():
    @shale.compile
    def scaled_sum(a, axis, factor):
        return (a * factor).sum(axis)

    for host in WHOLE, WHOLE[:4], WHOLE.astype(numpy.float32):
        for axis in 0, 1:
            result = numpy.asarray(scaled_sum(np.asarray(host), axis, 0.5))
            assert_array_equal(result, (host * 0.5).sum(axis), strict=True)
    with pytest.raises(TypeError, match="hashable"):
        scaled_sum(np.asarray(WHOLE), [0], 0.5)


def test_views_of_one_shape_at_different_places():
    negated = shale.compile(np.negative)
    a = np.asarray(WHOLE)
    for key in numpy.s_[:], numpy.s_[::-1], numpy.s_[1:], numpy.s_[:-1], numpy.s_[1:]:
        assert_array_equal(numpy.asarray(negated(a[key])), -WHOLE[key])
    assert_array_equal(numpy.asarray(negated(adopt(padded(WHOLE)[1]))), -WHOLE)


def test_results_feed_the_next_call_and_functions_nest():
    twice = shale.compile(lambda a: a + a)
    eightfold = shale.compile(lambda a: twice(twice(a)) * 2)
    a = np.asarray(WHOLE)
    for _ in range(3):
        a = eightfold(a)
    assert_array_equal(numpy.asarray(twice(a)), 1024 * WHOLE)


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a: a if a.sum() > 0 else -a, ValueError, "cannot ask for a value"),
        (lambda a: a + np.ones(3), ValueError, "broadcast"),
        (lambda a: {}["missing"], KeyError, "missing"),
        (lambda a: 1.5, TypeError, "must return"),
    ],
)
def test_a_failed_trace_does_no_harm(function, error, words):
    a = np.asarray(WHOLE)
    with pytest.raises(error, match=words):
        shale.compile(function)(a)
    assert float(a.sum()) == WHOLE.sum()


@pytest.mark.parametrize("order", "CF")
def test_results_land_in_an_adopted_block(order):
    memory, block = padded(WHOLE, order)
    a, expected = adopt(block), WHOLE.copy()

    def update(a):
        a[1:] += a[:-1]

    update(a)
    shale.eval()
    update(expected)
    assert_array_equal(memory, padded(expected)[0])
    shale.compile(update)(a)
    update(expected)
    assert_array_equal(memory, padded(expected)[0])


def test_halos():
    _, block = padded(WHOLE)
    a = adopt(block)
    shale.halo_start(a, periodic=True)
    shale.halo_finish(a)
    if BOTTOM > TOP:
        assert_array_equal(block, numpy.pad(WHOLE, 1, "wrap")[TOP : BOTTOM + 2])


def test_an_adopted_block_lives_as_long_as_it_is_needed():
    memory, block = padded(WHOLE)
    watcher = weakref.ref(memory)
    pending = adopt(block)[::2] + 1
    del memory, block
    gc.collect()
    assert watcher() is not None
    assert_array_equal(numpy.asarray(pending), WHOLE[::2] + 1)
    shale.eval()
    shale.barrier()
    assert watcher() is None


def test_bad_blocks():
    _, block = padded(WHOLE)
    with pytest.raises(ValueError, match="strides"):
        adopt(block[::-1] if shale.rank() == shale.size() - 1 else block)
    with pytest.raises(ValueError, match="gap"):
        shale.adopt(block, (12, 7), (TOP, 0), ghosts=1)
    with pytest.raises(TypeError, match="NumPy array"):
        adopt(block.tolist())
    block.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        adopt(block)[0] = 1
