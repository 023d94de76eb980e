"""Run one function under NumPy and under Shale, and compare what it observes.

def program(np, t):
    a = t.data(1, (7, 5), "f8", "x, y")
    a[1:] += a[:-1]
    t.see(a)

against_numpy.check(program, tile_bytes=16)
"""

import contextlib
import os
from pathlib import Path

import numpy
import shale
import shale.numpy
from expected import Side, expect, slack

DEFAULTS = {
    "backend": "jit",
    "compile_threshold": "8M",
    "machine": "",
    "message_limit": "1G",
    "panel_bytes": "4M",
    "poison": 0,
    "reproducible": 0,
    "split_threshold": "128K",
    "threads": 0,
    "tile_bytes": 0,
}


class Observed(Side):
    """It notes faults and goes on, since one rank alone must not leave the program."""

    np = shale.numpy

    def __init__(self, expected):
        self.expected, self.faults = enumerate(expected), []

    def shard(self, a, spec):
        return shale.shard(a, spec)

    def eval(self, *arrays):
        shale.eval(*arrays)

    def whole(self, a):
        return a

    def see(self, a, exact=True):
        number, want = next(self.expected)
        a = self.np.asarray(a)
        whole, local, place = numpy.asarray(a), a.local, a.local_slices
        fault = difference(whole, want, exact)
        # An exact value has one set of bits, but for NaN and the sign of zero.
        first = whole if exact else numpy.asarray(shale.scatter(whole))
        if not fault and local.tobytes() != first[place].tobytes():
            fault = f"this block of {a.sharding!r} differs from a replica"
        if fault:
            self.faults.append(f"observation {number} on rank {shale.rank()}: {fault}")


def difference(got, want, exact):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it is {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    same = (got == want) | ((got != got) & (want != want))
    if not exact and want.dtype.kind in "fc":
        same |= abs(got - want) <= slack(want)
    if same.all():
        return None
    at = tuple(numpy.argwhere(~same)[0].tolist())
    return f"{(~same).sum()} of {want.shape} differ; {list(at)} is {got[at]}, not {want[at]}"


@contextlib.contextmanager
def options_set(**options):
    if "machine" in options:
        options["machine"] = Path(__file__).with_name("machines") / f"{options['machine']}.txt"

    def put(name, value):
        shale.set_option(name.replace("_", "-"), value)

    for name, value in options.items():
        put(name, value)
    try:
        yield
    finally:
        for name in options:
            put(name, os.environ.get(f"SHALE_{name.upper()}", DEFAULTS[name]))


def first_fault(own):
    """The text of the lowest rank that has one, on every rank."""
    for root in range(shale.size()):
        told = shale.scatter(numpy.frombuffer(own.encode(), numpy.uint8), root)
        if told.size:
            return told.tobytes().decode()
    return None


def compare(program, **options):
    """What is wrong, alike on all ranks, or None. NumPy's exceptions pass through."""
    observed = Observed(expect(program))
    with options_set(**options), numpy.errstate(all="ignore"):
        try:
            program(shale.numpy, observed)
        except Exception as error:
            observed.faults.append(f"{type(error).__name__}: {error}")
    return first_fault("".join(observed.faults[:1]))


def check(program, **options):
    fault = compare(program, **options)
    assert fault is None, fault
