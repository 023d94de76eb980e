"""The NumPy side of against_numpy.py. It is apart because importing shale joins an MPI job."""

import collections
import dis
import re
import sys
import warnings

import numpy


class Unfit(Exception):
    """The program's results depend on rounding, so they prove nothing."""


def host_data(seed, shape, dtype):
    """Small whole numbers, so that sums and products are exact in any order."""
    dtype, generator = numpy.dtype(dtype), numpy.random.default_rng(seed)
    lowest, highest = {"b": (0, 1), "u": (0, 7)}.get(dtype.kind, (-4, 4))
    real, imaginary = generator.integers(lowest, highest, (2, *shape), endpoint=True)
    return numpy.array(real + 1j * imaginary if dtype.kind == "c" else real, dtype)


def slack(want):
    """How far rounding may take a result that is not exact."""
    largest = numpy.abs(want[numpy.isfinite(want)]).max(initial=1)
    return float(numpy.finfo(want.dtype).eps) ** 0.7 * float(largest)


class Side:
    """What a program is given as `t`. Each subclass adds np, shard, eval, whole and see."""

    def data(self, seed, shape, dtype, spec=None):
        return self.put(host_data(seed, shape, dtype), spec)

    def indices(self, seed, shape, lowest, limit, spec=None):
        return self.put(numpy.random.default_rng(seed).integers(lowest, limit, shape), spec)

    def put(self, host, spec=None):
        a = self.np.array(host)
        return a if spec is None else self.shard(a, spec)

    def see_error(self, function, *arguments):
        """Observe whether computing a result raises IndexError."""
        try:
            self.eval(function(*arguments))
        except IndexError:
            self.see(True)
        else:
            self.see(False)

    def snap(self, a):
        """Round to quarters, which makes an inexact result exact again."""
        return self.np.floor(a * 4 + 0.37) / 4


class Expected(Side):
    np = numpy

    def __init__(self):
        self.seen = []

    def shard(self, a, spec):
        return numpy.array(a, order="C")

    def eval(self, *arrays):
        pass

    def whole(self, a):
        """The right side of an assignment, read before anything is written."""
        return a.copy() if isinstance(a, numpy.ndarray) else a

    def see(self, a, exact=True):
        self.seen.append(numpy.array(a))

    def snap(self, a):
        margin, result = slack(numpy.asarray(a)), super().snap(a)
        if any((Side.snap(self, a + error) != result).any() for error in (-margin, margin)):
            raise Unfit
        return result


SORTING = re.compile("sort$|partition|top_k|unique|median|quantile|percentile")


def volume(program):
    """The elements that statements use, and the sorts they make, summed over each that runs."""
    names, sorts_at = collections.defaultdict(set), collections.Counter()
    for instruction in dis.get_instructions(program):
        named, line = instruction.argval, instruction.positions.lineno
        if "FAST" in instruction.opname:
            names[line] |= {named} if isinstance(named, str) else {*named}
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and SORTING.search(named):
            sorts_at[line] += 1
    total, sorts, last_line = 0, 0, None

    def trace(frame, event, _):
        nonlocal total, sorts, last_line
        if frame.f_code is not program.__code__:
            return None
        used = (frame.f_locals.get(name) for name in names[last_line])
        total += sum(a.size for a in used if isinstance(a, numpy.ndarray | numpy.generic))
        sorts += sorts_at[last_line]
        last_line = frame.f_lineno
        return trace

    sys.settrace(trace)
    try:
        seen = expect(program)
    finally:
        sys.settrace(None)
    return total + sum(a.size for a in seen), sorts


def expect(program):
    """What the program observes under NumPy."""
    side = Expected()
    with numpy.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        program(numpy, side)
    if not side.seen:
        raise Unfit
    return side.seen
