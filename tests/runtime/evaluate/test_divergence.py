"""Whatever differs between ranks is an error that names its line and its kind."""

# Ranks: 2 3 2x3

import inspect

import numpy
import pytest
import shale
import shale.numpy as np

IS_LAST = shale.rank() == shale.size() - 1
pytestmark = pytest.mark.skipif(shale.size() == 1, reason="one rank agrees with itself")


def one_byte_off(count):
    host = numpy.zeros(count, "u1")
    host[count // 2] = IS_LAST
    return host


DIFFERENCES = {
    "host data": [
        lambda a: np.asarray(one_byte_off(300_001)),
        lambda a: a + one_byte_off(6),
        lambda a: a[[0, 1 + IS_LAST]],
    ],
    "scalars": [
        lambda a: a * (1.0 + IS_LAST),
        lambda a: a + complex(1, 1 + IS_LAST * 2**-52),
    ],
    "random seeds": [lambda a: np.random.default_rng(int(IS_LAST)).random(4)],
    "parameters": [
        lambda a: np.sort(a, axis=int(IS_LAST)),
        lambda a: (np.cumsum, np.cumprod)[IS_LAST](a, axis=0),
    ],
    "operations, shapes": [
        lambda a: -a[int(IS_LAST)],
        lambda a: np.asarray(numpy.zeros(5 + IS_LAST)),
    ],
}


@pytest.mark.parametrize(
    ("kind", "call"), [(kind, call) for kind, calls in DIFFERENCES.items() for call in calls]
)
def test_the_first_difference_is_named(kind, call):
    a = np.asarray(numpy.arange(36.0).reshape(6, 6))
    shale.eval(a)
    line = inspect.getsourcelines(call)[1]
    named = rf"ranks 0 and {shale.size() - 1} gave different {kind}.* at \S*divergence.py:{line}\."
    with pytest.raises(shale.DivergenceError, match=named):
        result = call(a)
        for _ in range(50):
            result = result + 1
        shale.eval(result)
    assert float(a.sum()) == 630


def test_a_difference_past_the_end_of_the_log_is_noticed():
    with pytest.raises(shale.DivergenceError):
        for number in range(5000):
            last = np.asarray([number == 4999 and IS_LAST])
        shale.eval(last)


def test_callbacks_that_differ_on_one_array_are_noticed():
    a = shale.shard(np.ones(6), "-")
    with pytest.raises(shale.DivergenceError, match="different results"):
        shale.eval(shale.custom_blocks(lambda block: block + IS_LAST, a))
    assert float(shale.custom_blocks(lambda block: block + 1, a).sum()) == 12


def test_scattered_data_may_differ():
    assert float(shale.scatter(numpy.full(9, shale.rank() + 1.0)).sum()) == 9
