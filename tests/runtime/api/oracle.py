"""Run the same call in NumPy and in Shale, with operands under changing shardings."""

import itertools
import os
import warnings

import numpy
import shale
import shale.numpy

EXHAUSTIVE = bool(os.environ.get("EXHAUSTIVE"))
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
TYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]
SPECS = [("x", "y"), ("y", "x"), ("x*y", "-"), ("-", "x"), ("-", "y*x"), ("-", "-"), ("y", "-")]
ERRORS = (numpy.exceptions.AxisError, OverflowError, TypeError, ValueError, IndexError)


def place(host, spec):
    entries = (*spec, *["-"] * host.ndim)[: host.ndim]
    return shale.shard(shale.numpy.asarray(host), entries)


def sample(dtype, *shape, seed=0):
    """Small values of both signs, with repeats and zeros. Floats are multiples of 1/4."""
    rng = numpy.random.default_rng(seed)
    kind = numpy.dtype(dtype).kind
    real, imag = rng.integers(0 if kind in "bu" else -6, 2 if kind == "b" else 7, (2, *shape))
    values = (real + 1j * imag) / 4 if kind == "c" else real / 4 if kind == "f" else real
    return numpy.array(values, dtype)


def corners(dtype):
    """The values at which a type's arithmetic goes wrong."""
    kind = numpy.dtype(dtype).kind
    if kind == "b":
        return numpy.array([False, True])
    if kind in "iu":
        info = numpy.iinfo(dtype)
        values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max - 1, info.max]
        return numpy.array(values + [-1, -2, -7, info.min] * (kind == "i"), dtype)
    if kind == "c":
        return numpy.array([1, -2, 0.5j, 1 + 1j, 1 - 2j, -0.25 + 3j, -1.5 - 0.5j], dtype)
    info = numpy.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 2, 2.5, 7, info.max, numpy.inf]
    return numpy.array([*sizes, *(-float(size) for size in sizes), numpy.nan], dtype)


def difference(got, want, ulps, of_largest=False):
    """None, or how `got` differs from `want` by more than `ulps`."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    same = got == want
    if want.dtype.kind in "fc":
        with numpy.errstate(all="ignore"):
            size = numpy.where(numpy.isfinite(want), abs(want), 0)
            size = size.max(initial=0) if of_largest else size
            step = size - numpy.nextafter(size, -1)
            same = same | (abs(got - want) <= ulps * step) | (numpy.isnan(got) & numpy.isnan(want))
    if same.all():
        return None
    return f"{got[~same][:4]}, not {want[~same][:4]}, at {numpy.argwhere(~same)[:4].tolist()}"


class Oracle:
    """Collects calls, so that one plan and one run of the compiler serve many."""

    def __init__(self):
        self.specs = itertools.cycle(SPECS)
        self.pending, self.faults, self.count = [], [], 0

    def __call__(self, call, *arguments, ulps=0, of_largest=False, **options):
        """`call` is a dotted name, or a function that takes the namespace first."""
        label = f"{call}({', '.join(map(_brief, arguments))}, {options})"
        copies = [a.copy() if isinstance(a, numpy.ndarray) else a for a in arguments]
        with warnings.catch_warnings(action="ignore"):
            want = _attempt(call, numpy, copies, options)
        ours = [self.place(a) for a in arguments]
        got = _attempt(call, shale.numpy, ours, {k: self.place(v) for k, v in options.items()})
        self.pending.append((label, got, want, ulps, of_largest))
        self.count += 1
        if len(self.pending) >= 48:
            self.flush()

    def place(self, value):
        return place(value, next(self.specs)) if isinstance(value, numpy.ndarray) else value

    def flush(self):
        pending, self.pending = self.pending, []
        shale.eval([got for _, got, *_ in pending])
        for label, got, want, *tolerance in pending:
            if isinstance(got, Exception) or isinstance(want, Exception):
                if _kind(got) is not _kind(want):
                    self.faults.append(f"{label}: {got!r:.150}, not {want!r:.150}")
                continue
            for one, other in zip(_several(got), _several(want), strict=True):
                if fault := difference(numpy.asarray(one), numpy.asarray(other), *tolerance):
                    self.faults.append(f"{label}: {fault}")

    def finish(self):
        self.flush()
        assert self.count > 0
        assert not self.faults, f"{len(self.faults)} faults:\n" + "\n".join(self.faults[:40])


def _attempt(call, np, arguments, options):
    try:
        if callable(call):
            return call(np, *arguments, **options)
        for name in call.split("."):
            np = getattr(np, name)
        return np(*arguments, **options)
    except ERRORS as error:
        return error


def _kind(outcome):
    return next((kind for kind in ERRORS if isinstance(outcome, kind)), None)


def _several(result):
    return result if isinstance(result, tuple | list) else [result]


def _brief(value):
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, numpy.ndarray) else repr(value)
