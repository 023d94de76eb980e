"""errstate and seterr with "raise" give NumPy's FloatingPointError, at the call."""

# Ranks: 1 3

import itertools

import numpy
import pytest
import shale
import shale.numpy as np
from comparing import inputs, lines

KINDS = "divide", "over", "under", "invalid"

UFUNCS = """
add subtract multiply divide floor_divide remainder fmod power reciprocal square sqrt exp expm1
log log2 log1p sin arcsin arccosh arctanh sinh hypot arctan2 maximum less floor
"""

SNIPPETS = """
1 / (v * 0)
v * 0 / 0
i // (i - 5)
i % (i - 5)
np.log(i)
i[0] * 2**62
i[0] * 2**61, i * 2**62, u[0] + u[1], -i[0], i[0] - 2**62 - 2**62
u[1] + u[2]
-u[0]
np.full_like(i, np.nan)
np.full(3, 1e300, "f4")
np.linspace(0, np.inf, 3)
np.histogram(v, [5, 6], density=True)
np.sqrt(v)
np.exp(w * 900)
np.exp(-w * 900)
f * 1e30 * 1e30
f * 1e-30 * 1e-30
f + 1e300
z / (i * 1.0)
(v * 1e300).astype("f4")
(v * 1e300).astype(int)
np.full(3, np.nan).astype("i4")
f[:] = v * 1e300
np.multiply(v, 1e300, out=f)
np.divide(1, i, out=v, where=i > 0)
np.divide(1, i, out=v, where=i < 1)
1 / i[i > 0]
np.where(i > 0, 1 / i, 0)
np.full(9, 1e308).sum()
np.full(9, 1e308).mean()
np.full(9, 1e308).cumsum()
np.full(9, 1e200).prod()
np.array([np.inf, 1, -np.inf]).sum()
np.array([np.inf, 1, np.nan]).sum()
np.array([np.inf, 1, 2]).var()
np.diff(np.full(3, np.inf))
v[:0].mean()
abs(q * 1e200) @ abs(q * 1e200)
np.dot(v * 1e200, v * 1e200)
np.linalg.norm(v * 1e200)
np.outer(v * 1e200, v * 1e200)
np.divide.outer(v, i)
np.corrcoef(v, 0 * v)
np.sinc(i), np.isclose(v * np.inf, np.inf), np.nan_to_num(v * np.inf)
np.interp(v, [0, 0, 1], w[:3]), np.clip(v, 0, np.inf), np.tanh(w * 900)
np.nanmean(m * np.nan, 0), np.nanmax(v), np.sort(v * np.inf), np.linspace(0, 1, 1)
np.logaddexp(w * 30, 1.0), np.hypot(w * 1e200, 1e200), np.sign(v * 0), np.histogram(v)
"""


def raised(function, kind):
    try:
        with numpy.errstate(all="ignore", **{kind: "raise"}):
            function()
    except FloatingPointError:
        return True
    return False


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("snippet", lines(SNIPPETS))
def test_calls(snippet):
    def errors(module):
        return [kind for kind in KINDS if raised(lambda: exec(snippet, inputs(module)), kind)]

    assert errors(np) == errors(numpy)


@pytest.mark.parametrize("name", UFUNCS.split())
def test_ufuncs_at_the_corners(name):
    ours, theirs = getattr(np, name), getattr(numpy, name)
    corners = [0.0, 1.0, -1.0, -2.5, 1e308, numpy.inf, numpy.nan]
    for values in itertools.product(corners, repeat=ours.nin):
        operands = [numpy.array([value]) for value in values]
        for kind in "divide", "over", "invalid":
            got, want = (raised(lambda f=f, x=operands: f(*x), kind) for f in (ours, theirs))
            assert got == want, (values, kind)


def test_one_bad_element_on_one_rank_raises_on_all_and_the_result_is_still_written():
    a = np.arange(300_000.0)
    old = np.seterr(divide="raise")
    try:
        with pytest.raises(FloatingPointError, match="divide by zero encountered in divide"):
            np.divide(1, a, out=a)
    finally:
        np.seterr(**old)
    assert a[:3].tolist() == [numpy.inf, 1, 0.5]


def test_earlier_work_is_not_blamed_and_later_work_is_lazy_again():
    pending = 1 / np.arange(90_000.0)
    with np.errstate(all="raise"):
        assert float((pending + 1).max()) == numpy.inf
    before = shale.stats()["evaluations"]
    with np.errstate(all="ignore"):
        pending = pending / 0
    assert not (pending / 0).is_evaluated
    assert shale.stats()["evaluations"] == before


def test_a_compiled_function_raises_too():
    invert = shale.compile(lambda x: 1 / x)
    invert(np.zeros(5))
    with pytest.raises(FloatingPointError), np.errstate(divide="raise"):
        invert(np.zeros(5))


def test_callbacks_are_refused():
    with pytest.raises(NotImplementedError, match="'call'"), np.errstate(all="call"):
        np.ones(3) / 0
