"""The calls that a loop may make, beside those of plain Python functions. Each handler takes the
reader and the call's own arguments; one that it does not name leaves the loop to Python."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy

import shale.numpy as np
from shale import _core
from shale._loops import arrays, numbers
from shale._loops.values import (
    NONE,
    Array,
    Constant,
    Number,
    Outside,
    Refusal,
    Value,
    describe,
    literal,
    result,
)
from shale.numpy._types import SCALAR_CODES as _NUMPY_SCALARS
from shale.numpy._types import ScalarType

if TYPE_CHECKING:
    from shale._loops.reader import Reader

Handler = Callable[..., Value]

_HANDLERS: dict[Any, Handler] = {}
METHODS: dict[str, Handler] = {}  # of arrays, and of NumPy's scalars

_FALSE, _WHOLE = literal(False), arrays.Range(NONE, NONE, NONE)


def _handles(*functions: Any) -> Callable[[Handler], Handler]:
    """A string names a method."""

    def register(handler: Handler) -> Handler:
        for function in functions:
            (METHODS if isinstance(function, str) else _HANDLERS)[function] = handler
        return handler

    return register


def handler_for(function: Any) -> Handler:
    if isinstance(function, np.ufunc):
        return functools.partial(_ufunc, function)
    if isinstance(function, ScalarType) or function in _NUMPY_SCALARS:
        return functools.partial(_scalar, function)
    if function not in _HANDLERS:
        raise Refusal(f"it calls {getattr(function, '__name__', function)}")
    return _HANDLERS[function]


def _is_sequence(value: Value) -> bool:
    return isinstance(value, tuple) or (isinstance(value, Outside) and value.length is not None)


def _several(reader: Reader, value: Value) -> tuple[Value, ...]:
    return reader.elements(value) if _is_sequence(value) else (value,)


def _dtype(value: Value, default: Any) -> numpy.dtype[Any]:
    if not isinstance(value, Constant):
        raise Refusal(f"it takes {describe(value)} for a dtype")
    dtype: numpy.dtype[Any] = numpy.dtype(default if value.value is None else value.value)
    return dtype


# ---- Python's own ----


@_handles(len)
def _len(reader: Reader, a: Value, /) -> Value:
    if isinstance(a, Outside) and a.length is not None:
        return literal(a.length)
    return (
        literal(len(a)) if isinstance(a, tuple) else arrays.extent(reader.loop, arrays.array(a), 0)
    )


@_handles(abs)
def _abs(reader: Reader, a: Value, /) -> Value:
    return numbers.unary(reader.loop, abs, a)


@_handles(bool)
def _bool(reader: Reader, a: Value, /) -> Value:
    return Number(bool, numbers.truth(reader.loop, a))


@_handles(int)
def _int(reader: Reader, a: Value, /) -> Value:
    return numbers.to_int(reader.loop, numbers.number(a))


@_handles(float)
def _float(reader: Reader, a: Value, /) -> Value:
    return Number(float, numbers.to_float(reader.loop, numbers.number(a)))


@_handles(complex)
def _complex(reader: Reader, real: Value, imag: Value) -> Value:
    parts = (numbers.to_float(reader.loop, numbers.number(part)) for part in (real, imag))
    return Number(complex, _core.make_complex(*parts))


@_handles(pow)
def _pow(reader: Reader, base: Value, exp: Value) -> Value:
    return numbers.binary(reader.loop, operator.pow, base, exp)


@_handles(divmod)
def _divmod(reader: Reader, a: Value, b: Value, /) -> Value:
    return tuple(numbers.binary(reader.loop, op, a, b) for op in (operator.floordiv, operator.mod))


def _extreme(beats: Callable[..., Any], reader: Reader, /, *values: Value) -> Value:
    def better(old: Value, new: Value) -> Value:
        return reader.select(numbers.binary(reader.loop, beats, new, old), new, old)

    first, *rest = reader.elements(values[0]) if len(values) == 1 else values
    return functools.reduce(lambda old, new: reader.for_each(better, old, new), rest, first)


def _rounded(rounding: Any, reader: Reader, a: Value, /) -> Value:
    a = numbers.number(a)
    if a.kind is numpy.bool_:
        raise Refusal("it rounds one of NumPy's booleans")
    if a.dtype.kind == "f":
        a = Number(float, rounding(numbers.to_float(reader.loop, a)))
    return numbers.to_int(reader.loop, a)


def _math(function: Any, reader: Reader, /, *values: Value) -> Value:
    """Python raises only where the result is not finite."""
    loop = reader.loop
    reals = [numbers.to_float(loop, numbers.number(value)) for value in values]
    if len(reals) != (2 if function in ("pow", "atan2", np.copysign) else 1):
        raise Refusal("a function of math has other arguments than usual")
    if isinstance(function, str):
        handle = _core.loop_libm(loop, function, reals[0], reals[1] if len(reals) > 1 else None)
    else:
        handle = function(*reals)
    if handle.dtype.kind == "b":
        return Number(bool, handle)
    return Number(float, numbers.require_finite(loop, handle))


_HANDLERS[min] = functools.partial(_extreme, operator.lt)
_HANDLERS[max] = functools.partial(_extreme, operator.gt)
for _python, _ours in (round, np.rint), (math.floor, np.floor), (math.ceil, np.ceil):
    _HANDLERS[_python] = functools.partial(_rounded, _ours)
for _name in "sqrt", "fabs", "copysign", "isnan", "isinf", "isfinite":
    _HANDLERS[getattr(math, _name)] = functools.partial(_math, getattr(np, _name))
for _name in "pow atan2 exp log log2 log10 sin cos tan asin acos atan tanh".split():
    _HANDLERS[getattr(math, _name)] = functools.partial(_math, _name)


# ---- Element-wise ----


def _ufunc(function: np.ufunc, reader: Reader, /, *values: Value, out: Value = NONE) -> Value:
    if len(values) != function.nin:
        raise Refusal(f"{function.__name__} has other arguments than usual")
    value = numbers.elementwise(reader.loop, function, values)
    return (
        value if out == NONE else arrays.deliver(reader.loop, arrays.array(reader.hold(out)), value)
    )


def _scalar(kind: type, reader: Reader, a: Value, /) -> Value:
    return result(numbers.checked_cast(reader.loop, numbers.number(a), numpy.dtype(kind)), 0)


@_handles(np.where)
def _where(reader: Reader, condition: Value, a: Value, b: Value, /) -> Value:
    value = numbers.elementwise(reader.loop, np.where, (condition, a, b), weak_from=1)
    if isinstance(value, Number):
        raise Refusal("it makes a 0-d array")
    return value


@_handles(np.clip, "clip")
def _clip(reader: Reader, a: Value, low: Value, high: Value, /) -> Value:
    if isinstance(a, Number) and a.is_pythons:  # NumPy makes an array of it first
        a = result(numbers.as_type(reader.loop, a, a.dtype), 0)
    return numbers.elementwise(reader.loop, np.clip, (a, low, high))


@_handles("conj", "conjugate")
def _conjugate(reader: Reader, a: Value, /) -> Value:
    is_complex = numbers.operand(a).dtype.kind == "c"
    return numbers.elementwise(reader.loop, np.conjugate, (a,)) if is_complex else a


@_handles("astype")
def _astype(reader: Reader, a: Value, /, dtype: Value) -> Value:
    return numbers.elementwise(reader.loop, lambda x: _core.astype(x, _dtype(dtype, float)), (a,))


@_handles(np.copy, "copy")
def _copy(reader: Reader, a: Value, /) -> Value:
    source = arrays.array(a)
    return Array(_core.astype(source.handle, source.dtype), source.ndim)


@_handles("item")
def _item(reader: Reader, a: Value, /) -> Value:
    convert = {"b": _bool, "i": _int, "u": _int, "f": _float}[numbers.number(a).dtype.kind]
    return convert(reader, a)


# ---- Reductions and products ----


def _reduce(
    name: str, reader: Reader, a: Value, /, axis: Value = NONE, *, keepdims: Value = _FALSE
) -> Value:
    source, loop = arrays.array(a), reader.loop
    axes = list(range(source.ndim))
    if axis != NONE:
        axes = [arrays.constant_integer(loop, entry) for entry in _several(reader, axis)]
    if (
        not axes
        or (name.startswith("arg") and _is_sequence(axis))
        or not numbers.number(keepdims).is_literal
    ):
        raise Refusal(f"{name} has other arguments than usual")
    value = result(_core.loop_reduce(loop, name, source.handle, axes), source.ndim - len(axes))
    if not numbers.number(keepdims).handle:
        return value
    if isinstance(value, Number):
        return arrays.full(loop, [literal(1)] * source.ndim, value, value.dtype)
    reduced = {axis % source.ndim for axis in axes}
    return arrays.read(loop, value, [NONE if d in reduced else _WHOLE for d in range(source.ndim)])


for _name in "sum", "prod", "max", "min", "mean", "any", "all", "argmax", "argmin":
    _handles(getattr(np, _name), _name)(functools.partial(_reduce, _name))
_HANDLERS[np.amax], _HANDLERS[np.amin] = METHODS["max"], METHODS["min"]


@_handles(np.dot, np.matmul, "dot")
def _dot(reader: Reader, a: Value, b: Value, /) -> Value:
    return numbers.binary(reader.loop, operator.matmul, a, b)


def _vector(a: Value) -> Array:
    if arrays.array(a).ndim != 1:
        raise Refusal("it takes more than a vector for one")
    return arrays.array(a)


def outer(function: np.ufunc, reader: Reader, a: Value, b: Value, /) -> Value:
    column = arrays.read(reader.loop, _vector(a), (_WHOLE, NONE))
    return _ufunc(function, reader, column, _vector(b))


_HANDLERS[np.outer] = functools.partial(outer, np.multiply)


@_handles(np.vdot)
def _vdot(reader: Reader, a: Value, b: Value, /) -> Value:
    return _dot(reader, _conjugate(reader, _vector(a)), _vector(b))


@_handles(np.linalg.norm)
def _norm(reader: Reader, x: Value, /, *, axis: Value = NONE, keepdims: Value = _FALSE) -> Value:
    source = arrays.array(x)
    if source.dtype.kind != "f":
        raise Refusal(f"a norm of {source.dtype}")
    squares = numbers.binary(reader.loop, operator.mul, source, source)
    total = _reduce("sum", reader, squares, axis, keepdims=keepdims)
    return numbers.elementwise(reader.loop, np.sqrt, (total,))


# ---- Views and new arrays ----


@_handles(np.transpose, "transpose")
def transpose(reader: Reader, a: Value, /) -> Value:
    source = arrays.array(a)
    return Array(_core.loop_transpose(reader.loop, source.handle), source.ndim)


@_handles(np.reshape, "reshape")
def _reshape(reader: Reader, a: Value, /, *shape: Value) -> Value:
    extents = [arrays.integer(e) for e in (_several(reader, *shape) if len(shape) == 1 else shape)]
    return Array(_core.loop_reshape(reader.loop, arrays.array(a).handle, extents), len(extents))


def _along(reader: Reader, a: Array, axis: Value) -> Callable[..., list[Value]]:
    """Makes subscripts from a range's parts, for one axis; only a vector needs none named."""
    place = _vector(a).ndim - 1 if axis == NONE else arrays.constant_integer(reader.loop, axis)
    before = [_WHOLE] * range(a.ndim)[place]
    return lambda start, stop, step=NONE: [*before, arrays.Range(start, stop, step)]


@_handles(np.flip)
def _flip(reader: Reader, m: Value, axis: Value = NONE) -> Value:
    source = arrays.array(m)
    return arrays.read(reader.loop, source, _along(reader, source, axis)(NONE, NONE, literal(-1)))


@_handles(np.roll)
def _roll(reader: Reader, a: Value, shift: Value, axis: Value = NONE) -> Value:
    loop, source = reader.loop, arrays.array(reader.hold(a))
    part = _along(reader, source, axis)
    count = arrays.extent(loop, source, len(part(NONE, NONE)) - 1)
    arrays.integer(shift)
    cut = numbers.binary(loop, operator.mod, _int(reader, shift), count)
    rest = numbers.binary(loop, operator.sub, count, cut)
    rolled = arrays.empty(loop, arrays.shape(loop, source), source.dtype)
    for to, origin in (part(cut, NONE), part(NONE, rest)), (part(NONE, cut), part(rest, NONE)):
        arrays.assign(loop, rolled, to, arrays.read(loop, source, origin))
    return rolled


@_handles("fill")
def _fill(reader: Reader, a: Value, value: Value, /) -> Value:
    arrays.assign(reader.loop, arrays.array(a), (), numbers.number(value))
    return NONE


@_handles(np.full)
def _full(reader: Reader, shape: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    own = _dtype(dtype, numbers.number(fill_value).dtype)
    return arrays.full(reader.loop, _several(reader, shape), fill_value, own)


def _filled(value: int, reader: Reader, shape: Value, dtype: Value = NONE) -> Value:
    return arrays.full(reader.loop, _several(reader, shape), literal(value), _dtype(dtype, float))


def _filled_like(value: int, reader: Reader, a: Value, /, dtype: Value = NONE) -> Value:
    extents = arrays.shape(reader.loop, arrays.array(a))
    return arrays.full(reader.loop, extents, literal(value), _dtype(dtype, arrays.array(a).dtype))


for _name, _value in ("zeros", 0), ("ones", 1), ("empty", 0):
    _HANDLERS[getattr(np, _name)] = functools.partial(_filled, _value)
    _HANDLERS[getattr(np, f"{_name}_like")] = functools.partial(_filled_like, _value)


@_handles(np.array)
def _array(reader: Reader, a: Value, /, dtype: Value = NONE) -> Value:
    if isinstance(a, Array):
        return Array(_core.astype(a.handle, _dtype(dtype, a.dtype)), a.ndim)
    items = [numbers.number(item) for item in reader.elements(a)]
    own = _dtype(dtype, numpy.result_type(*(item.dtype for item in items)))
    vector = arrays.empty(reader.loop, [literal(len(items))], own)
    for place, item in enumerate(items):
        arrays.assign(reader.loop, vector, [literal(place)], item)
    return vector
