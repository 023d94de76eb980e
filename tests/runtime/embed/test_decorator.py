"""@shale.compile means what the undecorated function means."""
# Ranks: 1 3

import pickle

import numpy
import pytest
import shale
import shale.numpy as np
from against_numpy import options_set
from numpy.testing import assert_array_equal

shale.set_option("split-threshold", 0)

WHOLE = numpy.arange(77.0).reshape(11, 7)


@shale.compile
def step(u, *, rate):
    """Diffuses."""
    u[1:] += rate * u[:-1]
    return u.sum(), -u


class Model:
    def __init__(self):
        self.u, self.dt = np.zeros(7), 1.0

    @shale.compile
    def advance(self, forcing):
        self.u += self.dt * forcing

    @classmethod
    @shale.compile
    def name(cls):
        return cls.__name__

    @shale.compile
    @staticmethod
    def twice(a):
        return a + a

    negative = shale.compile(np.negative)


def test_later_calls_plan_nothing():
    u, expected = np.asarray(WHOLE), WHOLE.copy()
    for t in range(5):
        plans = shale.stats()["plans_built"]
        total, negated = step(u, rate=t / 2)
        shale.eval(total, negated)
        assert t < 2 or shale.stats()["plans_built"] == plans
        expected[1:] += t / 2 * expected[:-1]
        assert float(total) == expected.sum()
        assert_array_equal(negated, -expected)
    assert_array_equal(u, expected)


def test_draws_advance():
    def walk(x, rng):
        x += rng.normal(size=x.shape) + np.random.rand(*x.shape)

    ends = []
    for function in walk, shale.compile(walk):
        x, rng = np.zeros(11), np.random.default_rng(0)
        np.random.seed(1)
        for _ in range(3):
            function(x, rng)
        ends.append(x + rng.random())
    assert_array_equal(*ends)


def test_what_it_reads_from_outside_is_current():
    scale, offset, settings = 1.0, np.zeros(3), {"power": 1}
    function = shale.compile(lambda x: (scale * x + offset) ** settings["power"])
    assert_array_equal(function(np.ones(3)), 1)
    scale, settings["power"] = 2.0, 2
    offset += 1
    assert_array_equal(function(np.ones(3)), 9)


@pytest.mark.parametrize("s", [3, 0.1, True, 1j, numpy.float64(0.1), numpy.float32(0.1), [1, 2, 3]])
@pytest.mark.parametrize("x", [numpy.ones(3, "f4"), numpy.ones(3, "i1")])
def test_types_are_the_same(x, s):
    scaled = shale.compile(lambda x, s: (x * s, type(s)))
    assert_array_equal(numpy.asarray(scaled(np.asarray(x), s)[0]), x * s, strict=True)
    assert type(scaled(x, s)[0]) is numpy.ndarray and scaled(x, s)[1] is type(s)


def test_a_numpy_argument_is_updated():
    host, expected = WHOLE.copy(), WHOLE.copy()
    step(host, rate=0.5)
    expected[1:] += 0.5 * WHOLE[:-1]
    assert_array_equal(host, expected)


def test_methods():
    model, other = Model(), Model()
    model.advance(np.ones(7))
    model.dt = 2.0
    Model.advance(model, np.ones(7))
    assert_array_equal(model.u, 3)
    assert_array_equal(other.u, 0)
    assert model.advance == model.advance != other.advance
    assert (model.name(), model.twice(2), int(model.negative(np.array(1)))) == ("Model", 4, -1)


def test_side_effects_branches_and_exceptions():
    log = []

    @shale.compile
    def function(a):
        log.append(float(a[0]))
        a += 1
        if a[0] > 2:
            raise KeyError("far enough")
        return {"count": len(log)}

    a = np.zeros(5)
    assert [function(a), function(a)] == [{"count": 1}, {"count": 2}]
    with pytest.raises(KeyError, match="far enough"):
        function(a)
    assert log == [0, 1, 2] and a[0] == 3


def test_results_and_arguments_alias():
    @shale.compile
    def shift(to, source):
        to += source
        return to, source[::2]

    a = np.ones(5)
    same, view = shift(a, a)
    view[...] = 0
    assert same is a
    assert_array_equal(a, [0, 2, 0, 2, 0])


def test_it_looks_like_the_function():
    assert (step.__name__, step.__doc__) == ("step", "Diffuses.")
    assert pickle.loads(pickle.dumps(step)) is step
    assert pickle.loads(pickle.dumps(shale.compile(abs)))(-2) == 2


@options_set(immediate_limit=0)
def test_explain_changes_no_argument():
    u, model, rng = np.asarray(WHOLE), Model(), np.random.default_rng(0)
    assert "test_decorator.py" in step.explain(u, rate=1.0)
    assert "test_decorator.py" in model.advance.explain(np.ones(7))
    assert "random" in shale.compile(lambda xp, rng: xp.sin(rng.random(9))).explain(np, rng)
    assert_array_equal(u, WHOLE)
    assert_array_equal(model.u, 0)
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.skipif(shale.size() == 1, reason="one rank cannot diverge")
@pytest.mark.parametrize(("calls", "rate"), [(2 + shale.rank(), 0.5), (2, shale.rank() / 2)])
def test_ranks_that_diverge_get_the_error(calls, rate):
    u = np.asarray(WHOLE)
    with pytest.raises(shale.DivergenceError):
        for _ in range(calls):
            step(u, rate=rate)
        float(u.sum())
