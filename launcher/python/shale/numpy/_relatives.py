"""NumPy's relatives: masked arrays, pandas' and xarray's objects, and their kind.

They carry more than their values, and only NumPy knows what a call on them means. So NumPy runs it,
with a copy on every rank of each of our arrays among the arguments.
"""

from __future__ import annotations

import functools
import importlib
import operator
import types
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy

from shale import _core
from shale.numpy import _host, _types

_Function: TypeAlias = Callable[..., Any]

_PROTOCOLS = "__array_ufunc__", "__array_function__", "__array_wrap__"
_PLAIN_ARRAYS = numpy.ndarray, numpy.memmap

# These ask for an array, so what NumPy makes of a relative becomes ours.
_CONVERSIONS = {"array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray"}
# These heed a mask, though their results have none.
_HEED_MASKS = {"allclose", "average"}
# The methods with a second operand. The others are too hot to search, and refuse a relative.
_ARRAY_METHODS = (
    "__divmod__", "__imatmul__", "__rdivmod__", "clip", "compress", "dot", "fill", "put", "repeat",
    "searchsorted", "take",
)  # fmt: skip
_UFUNC_METHODS = "accumulate", "at", "outer", "reduce"
_OPERATORS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "matmul": "matmul",
    "floor_divide": "floordiv", "remainder": "mod", "power": "pow", "left_shift": "lshift",
    "right_shift": "rshift", "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor",
    "less": "lt", "less_equal": "le", "equal": "eq", "not_equal": "ne", "greater": "gt",
    "greater_equal": "ge",
}  # fmt: skip


@functools.lru_cache
def _is_relative(kind: type) -> bool:
    if kind in _PLAIN_ARRAYS or issubclass(kind, numpy.generic | _core.Array):
        return False
    return any(hasattr(kind, protocol) for protocol in _PROTOCOLS)


def mapped(change: Callable[[Any], Any], nest: Any) -> Any:
    """`nest` with each leaf of its lists, tuples and dicts changed; itself if none is."""
    if not isinstance(nest, list | tuple | dict):
        return change(nest)
    old = nest.values() if isinstance(nest, dict) else nest
    new = [mapped(change, item) for item in old]
    if all(map(operator.is_, new, old)):
        return nest
    if isinstance(nest, dict):
        return dict(zip(nest, new, strict=True))
    return new if isinstance(nest, list) else getattr(nest, "_make", tuple)(new)


def dispatching(function: _Function, alternative: _Function, seeks_ours: bool = False) -> _Function:
    """`function`, but `alternative` takes the calls with relatives, or else with our arrays."""
    return functools.update_wrapper(_core.dispatcher(function, alternative, seeks_ours), function)


# ---- Running NumPy's function ----


class _Call:
    """One call of NumPy's, and the copies that stand for our arrays in it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._copies: dict[int, tuple[Any, numpy.ndarray[Any, Any], bytes]] = {}
        self._has_gaps = False

    def run(self, function: _Function, /, *arguments: Any, **options: Any) -> Any:
        out = {"out": options.pop("out")} if "out" in options else {}
        arguments, options = mapped(self._for_numpy, (arguments, options))
        reads_gaps = self._has_gaps
        result = function(*arguments, **options, **mapped(self._for_numpy, out))
        written = [(a, host) for a, host, was in self._copies.values() if host.tobytes() != was]
        if reads_gaps and (written or self._drops_mask(result)):
            raise _host.lost_mask()
        for a, host in written:
            a[...] = host
        return mapped(self._from_numpy, result) if self._copies else result

    def _for_numpy(self, value: Any) -> Any:
        self._has_gaps |= _host.has_gaps(value)
        if not isinstance(value, _core.Array):
            return value
        a: Any = value
        if a._is_scalar:
            return _host.fetch(a)[()]
        if a.nbytes > _core.host_limit():
            raise TypeError(
                f"{self._name} mixes a masked or labelled array with a sharded one of "
                f"{a.nbytes / 2**20:.4g} MiB, which every rank would have to hold. That is past "
                f"the host-limit. {_host.ADVICE}"
            )
        if id(a) not in self._copies:
            host = _host.fetch(a)
            self._copies[id(a)] = a, host, host.tobytes()
        return self._copies[id(a)][1]

    def _from_numpy(self, value: Any) -> Any:
        return next((a for a, host, _ in self._copies.values() if host is value), value)

    def _drops_mask(self, result: Any) -> bool:
        """Many of NumPy's functions read under a mask. Beside our arrays, that is refused."""
        heeds_masks = self._name in _HEED_MASKS or self._name.startswith("ma.")
        if not self._copies or result is None or heeds_masks:
            return False
        parts = result if isinstance(result, list | tuple) else [result]
        return all(numpy.ma.getmask(part) is numpy.ma.nomask for part in parts)


def _operate(ufunc: str, left: Any, right: Any, in_place: bool) -> Any:
    if getattr(type(right), "__array_ufunc__", True) is None:  # it asks to be left the operator
        return NotImplemented
    function = getattr(operator, f"__{'i' if in_place else ''}{_OPERATORS[ufunc]}__")
    return _Call(ufunc).run(function, left, right)


def run_in_numpy(name: str, function: _Function) -> _Function:
    """One of NumPy's that we have no function for, made to take our arrays."""
    return dispatching(function, _by_numpy(name, function), seeks_ours=True)


def _convert(value: object) -> Any:
    return _host.convert(mapped(_values, value))


def _values(value: Any) -> Any:
    return _host.values_of(value) if _core.holds_relatives(value) else value


# ---- What each kind of function does with relatives ----


def _by_numpy(name: str, namesake: _Function) -> _Function:
    def call(*arguments: Any, **options: Any) -> Any:
        result = _Call(name).run(namesake, *arguments, **options)
        if name not in _CONVERSIONS or type(result) is not numpy.ndarray:
            return result
        must_share = options.get("copy") is False
        is_numbers = result.dtype.type in _types.SCALAR_CODES
        return _host.asarray(result) if is_numbers and not must_share else result

    return call


def _by_method(name: str, namesake_of: Callable[[Any], Any]) -> _Function:
    def method(namesake: Any, /, *arguments: Any, **options: Any) -> Any:
        return getattr(namesake, name)(*arguments, **options)

    def call(self: Any, /, *arguments: Any, **options: Any) -> Any:
        label = getattr(self, "__name__", name)
        return _Call(label).run(method, namesake_of(self), *arguments, **options)

    return call


def _by_values(function: _Function) -> _Function:
    """For files and random streams, which must be ours. NumPy's too take only the values."""

    def call(*arguments: Any, **options: Any) -> Any:
        bare = {key: v if key == "out" else mapped(_values, v) for key, v in options.items()}
        return function(*mapped(_values, arguments), **bare)

    return call


def _numpy_ufunc(ours: Any) -> Any:
    if not hasattr(numpy, ours.__name__):
        raise TypeError(f"NumPy has no {ours.__name__} for masked or labelled data. {_host.ADVICE}")
    return getattr(numpy, ours.__name__)


def _vectorizing(vectorize: _Function) -> _Function:
    @functools.wraps(vectorize)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        theirs = _by_numpy("vectorize", numpy.vectorize(*arguments, **options))
        return dispatching(vectorize(*arguments, **options), theirs)

    return wrapper


# ---- Giving them to the package's functions ----


def _functions(place: Any) -> dict[str, _Function]:
    members = vars(place).items()
    return {k: v for k, v in members if k[0] != "_" and isinstance(v, types.FunctionType)}


def _dispatch_module(module: types.ModuleType) -> None:
    theirs = importlib.import_module(module.__name__.removeprefix("shale."))
    for name, function in _functions(module).items():
        if not function.__module__.startswith("shale.") or not hasattr(theirs, name):
            continue
        if function.__module__.endswith("._files"):
            with_relatives = _by_values(function)
        else:
            with_relatives = _by_numpy(name, getattr(theirs, name))
        wrapper: Any = dispatching(function, with_relatives)
        wrapper.__module__, wrapper.__qualname__ = module.__name__, name  # where pickle looks
        setattr(module, name, wrapper)


def _dispatch_methods(kind: type, names: tuple[str, ...], namesake: Callable[[Any], Any]) -> None:
    for name in names:
        setattr(kind, name, dispatching(getattr(kind, name), _by_method(name, namesake)))


def install(np: Any) -> None:
    """Makes every function of the package `np` look for relatives among its arguments."""
    _core.register_relatives(_is_relative, _operate, _convert, types.MethodType)
    np.vectorize = _vectorizing(np.vectorize)
    for module in np, np.fft, np.linalg, np.lib.stride_tricks:
        _dispatch_module(module)
    _dispatch_methods(np.ndarray, _ARRAY_METHODS, lambda a: a)
    np.ufunc._call = dispatching(np.ufunc._call, _by_method("__call__", _numpy_ufunc))
    _dispatch_methods(np.ufunc, _UFUNC_METHODS, _numpy_ufunc)
    _dispatch_methods(type(np.r_), ("__getitem__",), {np.r_: numpy.r_, np.c_: numpy.c_}.get)
    for kind in np.random.Generator, np.random.RandomState:
        for name, function in _functions(kind).items():
            if name != "shuffle":  # which would change only a copy
                setattr(kind, name, dispatching(function, _by_values(function)))
