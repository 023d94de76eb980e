"""@shale.compile: trace a function once, and replay its plan."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Generic, NamedTuple, ParamSpec, TypeVar

import numpy

from shale import _core
from shale.numpy import asarray, ndarray

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

MOST_TRACES = 32


class _Trace(NamedTuple):
    key: Hashable
    function: object
    pack: Callable[[tuple[ndarray, ...]], Any]  # gives the results the form that was returned


def _kind(value: object) -> Hashable:
    """What a trace depends on, but for the arrays, which the library compares."""
    if isinstance(value, ndarray):
        return ndarray
    return float if isinstance(value, float) else (type(value), value)


def _packer(returned: object) -> Callable[[tuple[ndarray, ...]], Any]:
    if returned is None:
        return lambda _: None
    if isinstance(returned, tuple | list):
        return getattr(type(returned), "_make", type(returned))  # a named tuple has _make
    return lambda results: results[0]


class compile(Generic[Parameters, Result]):
    """Decorates a function of arrays, so that calls after the first record and plan nothing.

    Arrays and floats may differ from call to call. Any other argument is a constant of the trace,
    and a new value, shape, type or view makes a new one. The function may assign to its arguments,
    and returns None, an array, or a tuple or list of arrays. Other arrays that it reads keep the
    values that they had when it was traced, and it cannot ask for any array's value.
    """

    _is_tracing: ClassVar[bool] = False

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        functools.update_wrapper(self, function)
        self._function: Callable[..., Any] = function
        self._traces: deque[_Trace] = deque(maxlen=MOST_TRACES)

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        result: Result
        if compile._is_tracing:
            result = self._function(*args, **kwargs)
        else:
            trace, arrays, scalars = self._find(args, kwargs)
            result = trace.pack(_core.call(trace.function, arrays, scalars))
        return result

    def explain(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        """The plan that a call with these arguments runs."""
        return _core.function_plan(self._find(args, kwargs)[0].function)

    def _find(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[_Trace, list[ndarray], list[float]]:
        values = [
            asarray(value) if isinstance(value, numpy.ndarray) else value
            for value in (*args, *kwargs.values())
        ]
        arrays = [value for value in values if isinstance(value, ndarray)]
        scalars = [value for value in values if isinstance(value, float)]
        key = (*map(_kind, values), *kwargs)
        for trace in self._traces:
            if trace.key == key and _core.function_fits(trace.function, arrays):
                return trace, arrays, scalars
        try:
            hash(key)
        except TypeError as error:
            raise TypeError(
                f"a compiled function takes arrays, floats and hashable constants: {error}"
            ) from None
        self._traces.appendleft(self._trace(key, values, list(kwargs)))
        return self._traces[0], arrays, scalars

    def _trace(self, key: Hashable, values: list[Any], names: list[str]) -> _Trace:
        arrays = [i for i, value in enumerate(values) if isinstance(value, ndarray)]
        scalars = [i for i, value in enumerate(values) if isinstance(value, float)]
        pack = _packer(None)

        def record(*placeholders: ndarray) -> tuple[ndarray, ...]:
            nonlocal pack
            replaced = dict(zip(arrays + scalars, placeholders, strict=True))
            given = [replaced.get(i, value) for i, value in enumerate(values)]
            named = len(given) - len(names)
            returned = self._function(
                *given[:named], **dict(zip(names, given[named:], strict=True))
            )
            pack = _packer(returned)
            if isinstance(returned, tuple | list):
                return tuple(returned)
            return () if returned is None else (returned,)

        compile._is_tracing = True
        try:
            function = _core.compile(record, [values[i] for i in arrays], len(scalars))
        finally:
            compile._is_tracing = False
        return _Trace(key, function, pack)
