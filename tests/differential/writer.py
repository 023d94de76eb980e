"""Writes a random program a statement at a time, running each under NumPy as it goes.

A statement stays only if it leaves every float a short binary fraction. Arithmetic on those is
exact in any order, so results are compared for equality however the work was cut or fused.
"""

import math
import random
import warnings

import numpy
from expected import Expected, Unfit

TYPES = "f8 f8 f8 f8 f4 f4 f4 i8 i8 i4 i2 i1 u1 u2 u4 u8 ? f2 c8 c16".split()
FRACTION_BITS = {2: 2, 4: 7, 8: 17}  # by the size of a float; as many again are before the point
MOST_ELEMENTS = 20000


def is_exact(a):
    if a.dtype.kind == "c":
        return numpy.isfinite(a).all() and is_exact(a.real) and is_exact(a.imag)
    if a.dtype.kind != "f":
        return True
    scale = 2.0 ** FRACTION_BITS[a.itemsize]
    finite = a[numpy.isfinite(a)].astype(float)
    return (abs(finite) <= 4 * scale).all() and (finite * scale % 1 == 0).all()


def is_fit(a):
    if not isinstance(a, numpy.ndarray | numpy.generic):
        return False
    return a.size <= MOST_ELEMENTS and is_exact(numpy.asarray(a))


class Writer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.lines, self.name_count = [], 0
        self.replay()
        # A few types and extents for each program, so that its arrays fit together.
        self.types = self.sample(TYPES, self.choice([1, 1, 2, 4]))
        self.extents = [self.randint(2, self.choice([4, 9, 9, 20])) for _ in range(3)]
        self.extents += self.choice([[], [], [1], [0, 1], [self.randint(30, 70)]])
        if self.chance(0.08):  # for blocked transposes, compensated sums and large all-reduces
            self.extents = self.choice([[3, 64, 67, 130], [1, 2, 5, self.randint(512, 4000)]])
        self.spec_share = self.choice([0, 0.5, 0.9])

    def replay(self):
        self.arrays = {}
        self.run(self.lines)

    def run(self, lines):
        exec("\n".join(lines), {"np": numpy, "t": Expected()}, self.arrays)
        self.arrays.pop("i", None)

    def add(self, line):
        before = dict(self.arrays)
        self.run([line])
        self.lines.append(line)
        touched = [a for name, a in self.arrays.items() if name in line or name not in before]
        if not all(map(is_fit, touched)):
            raise Unfit

    def attempt(self, move):
        """Make a move, or nothing of it if NumPy refuses a statement or one is unfit."""
        length = len(self.lines)
        with warnings.catch_warnings(action="ignore"):
            try:
                move(self)
            except (Unfit, ArithmeticError, IndexError, TypeError, ValueError):
                del self.lines[length:]
                self.replay()

    def let(self, expression):
        self.name_count += 1
        name = f"v{self.name_count}"
        self.add(f"{name} = {expression}")
        return name

    def value(self, expression):
        return eval(expression, {"np": numpy, "t": Expected()}, self.arrays)

    def chance(self, probability):
        return self.random() < probability

    def shape(self, ndim=None):
        ndim = self.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 4]) if ndim is None else ndim
        shape = tuple(self.choices(self.extents, k=ndim))
        return shape if math.prod(shape) <= MOST_ELEMENTS else tuple(min(n, 5) for n in shape)

    def type(self, kinds="biufc"):
        fitting = [name for name in self.types if numpy.dtype(name).kind in kinds]
        return self.choice(fitting or [name for name in TYPES if numpy.dtype(name).kind in kinds])

    def spec(self, ndim):
        entries = [[] for _ in range(ndim)]
        for axis in self.sample(["x", "y"], 2):
            if ndim and self.chance(0.8):
                self.choice(entries).append(axis)
        return ", ".join("*".join(entry) or self.choice("---?") for entry in entries)

    def placement(self, ndim):
        return f', "{self.spec(ndim)}"' if self.chance(self.spec_share) else ""

    def fresh(self, shape, dtype):
        if math.prod(shape) > MOST_ELEMENTS:
            raise Unfit
        seed = self.randrange(100)
        return self.let(f't.data({seed}, {shape}, "{dtype}"{self.placement(len(shape))})')

    def indices(self, shape, limit, lowest=None):
        lowest = -limit if lowest is None else lowest
        seed, placement = self.randrange(100), self.placement(len(shape))
        return self.let(f"t.indices({seed}, {shape}, {lowest}, {limit}{placement})")

    def pick(self, kinds="biufc", ndim=0, writable=False):
        """A variable with at least `ndim` dimensions, most likely a recent one, and its value."""
        names = [
            name
            for name, a in self.arrays.items()
            if a.dtype.kind in kinds and a.ndim >= ndim
            if not writable or (isinstance(a, numpy.ndarray) and a.flags.writeable)
        ]
        if names and self.chance(0.9):
            name = self.choice(names[-self.choice([1, 3, 99]) :])
        else:
            shape = self.shape()
            name = self.fresh(shape if len(shape) >= ndim else self.shape(ndim), self.type(kinds))
        return name, self.arrays[name]

    def span(self, extent, count):
        """A slice that takes `count` of `extent` elements."""
        if count == extent and self.chance(0.85):
            return ":"
        if count == 0:
            return ":0"
        step = self.choice([s for s in (1, 1, 1, 1, 2, 3) if (count - 1) * s < extent])
        first = self.randint(0, extent - 1 - (count - 1) * step)
        last = first + (count - 1) * step
        if self.chance(0.2):
            return f"{last}:{first - 1 if first else ''}:-{step}"
        return f"{first}:{last + 1}" + (f":{step}" if step > 1 else "")

    def subscript(self, shape):
        parts = []
        for extent in shape:
            if extent and self.chance(0.15):
                parts.append(str(self.randrange(-extent, extent)))
            else:
                count = self.choice([extent, extent, extent - 1, extent - 2, extent // 2])
                parts.append(self.span(extent, count if count > 0 else min(extent, 1)))
        if self.chance(0.1):
            parts.insert(self.randint(0, len(parts)), "None")
        return f"[{', '.join(parts) or '...'}]"

    def view_as(self, name, shape):
        """An expression for a view of the variable with this shape, or None."""
        a = self.arrays[name]
        if a.ndim < len(shape):
            return None
        order = self.sample(range(a.ndim), a.ndim) if self.chance(0.3) else list(range(a.ndim))
        counts = dict(zip(sorted(self.sample(range(a.ndim), len(shape))), shape, strict=True))
        extents = [a.shape[axis] for axis in order]
        if any(extent < counts.get(d, 1) for d, extent in enumerate(extents)):
            return None
        parts = [
            self.span(extent, counts[d]) if d in counts else str(self.randrange(extent))
            for d, extent in enumerate(extents)
        ]
        if order != sorted(order):
            name += f".transpose{tuple(order)}"
        return name if set(parts) <= {":"} else f"{name}[{', '.join(parts)}]"

    def exactly(self, shape, kinds="biufc", prefer=None):
        """An expression of this shape: a view of what there is, if one fits."""
        names = [name for name, a in self.arrays.items() if a.dtype.kind in kinds]
        self.shuffle(names)
        for name in [prefer] * (prefer in names) + names[:4]:
            if view := self.view_as(name, shape):
                return view
        return self.fresh(tuple(shape), self.type(kinds))

    def operand(self, shape, kinds="biufc", prefer=None):
        """An expression that broadcasts to this shape."""
        if self.chance(0.12):
            return self.scalar(kinds)
        if self.chance(0.25):
            shape = [1 if self.chance(0.4) else n for n in shape[self.randint(0, len(shape)) :]]
        return self.exactly(shape, kinds, prefer)

    def scalar(self, kinds):
        if kinds == "b":
            return self.choice(["True", "False"])
        return self.choice(["1", "2", "3", "0"] + ["0.5", "-0.25", "2.0"] * ("f" in kinds))

    def axes(self, ndim):
        if ndim == 0 or self.chance(0.2):
            return None
        if self.chance(0.25):
            return tuple(self.sample(range(ndim), self.randint(0, ndim)))
        return self.randrange(-ndim, ndim)
