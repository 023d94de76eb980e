"""Gives pandas NumPy copies of our arrays.

pandas has no protocol for foreign arrays. It takes one for a list or a scalar, so that
`frame.iloc[a > 0]` would pick rows 0 and 1. So its public functions and methods are wrapped, once
it is imported. A call without our arrays goes straight through.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import Any

from shale import _core
from shale.numpy import _host, _relatives

# These only pass their arguments on, to code that may assign to them.
_LEFT_ALONE = {"__array_ufunc__", "__setattr__", "apply", "pipe"}


def _fetched(value: Any) -> Any:
    if isinstance(value, slice):
        return slice(*map(_fetched, (value.start, value.stop, value.step)))
    if not isinstance(value, _core.Array):
        return value
    a: Any = value
    return _host.fetch(a)[()] if a._is_scalar else _host.fetch(a)


def _taking_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        arguments, options = _relatives.mapped(_fetched, (arguments, options))
        return function(*arguments, **options)

    return _relatives.dispatching(function, call, seeks_ours=True)


def _classes(pandas: Any) -> set[type]:
    modules = pandas, pandas.arrays, pandas.core.indexing
    kinds = [kind for module in modules for kind in vars(module).values() if isinstance(kind, type)]
    return {base for kind in kinds for base in kind.__mro__ if base.__module__.startswith("pandas")}


def _adapt(pandas: types.ModuleType) -> None:
    for place in pandas, *_classes(pandas):
        for name, member in list(vars(place).items()):
            is_private = name.startswith("_") and not name.endswith("__")
            if is_private or name in _LEFT_ALONE:
                continue
            function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
            if isinstance(function, types.FunctionType):
                wrapper: Any = _taking_copies(function)
                setattr(place, name, wrapper if function is member else type(member)(wrapper))


class _Loader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        super().exec_module(module)
        _adapt(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "pandas" else None
        if spec is not None and spec.origin is not None:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> None:
    if "pandas" in sys.modules:
        _adapt(sys.modules["pandas"])
    else:
        sys.meta_path.insert(0, _Finder)
