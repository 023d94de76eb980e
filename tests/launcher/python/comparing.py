"""Run the same code under NumPy and under Shale, and compare what comes out."""

import numpy
import shale
import shale.numpy


def assert_same(got, want):
    """Equal shapes, types and values, through any nest of lists and tuples."""
    if isinstance(want, list | tuple):
        assert isinstance(got, list | tuple)
        for one, other in zip(got, want, strict=True):
            assert_same(one, other)
        return
    got, want = numpy.asarray(got), numpy.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind in "fc":
        slack = min(1e3 * numpy.finfo(want.dtype).eps, 2e-3)
        numpy.testing.assert_allclose(got, want, rtol=slack, atol=slack)
    else:
        numpy.testing.assert_array_equal(got, want)


def inputs(np):
    """The variables that a snippet may use."""
    waves = numpy.sin(numpy.arange(60.0) ** 2)
    host = {
        "v": waves[:7] * 3,
        "w": waves[7:14] + 2,
        "m": waves[20:40].reshape(4, 5),
        "q": waves[40:56].reshape(4, 4),
        "t": waves[30:54].reshape(2, 3, 4),
        "f": waves[:7].astype("float32"),
        "z": waves[:7] + 1j * waves[7:14],
        "i": numpy.array([3, 0, 5, 5, 1, 6, 2]),
        "u": numpy.array([1, 200, 255], "uint8"),
    }
    return {"np": np, "numpy": numpy, **{name: np.array(a) for name, a in host.items()}}


def run(snippet, np):
    """Statements separated by "; ", then an expression, whose value is the result."""
    *statements, expression = snippet.split("; ")
    variables = inputs(np)
    exec("\n".join(statements), variables)
    return eval(expression, variables)


def check(snippet):
    assert_same(run(snippet, shale.numpy), run(snippet, numpy))


def lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]
