"""@shale.compile: a function that means what it means undecorated."""

from __future__ import annotations

import copy
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, Generic, ParamSpec, TypeVar

from shale import _control, _embed, _loops

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _stand_in(value: object, memo: dict[int, Any]) -> Any:
    """A copy for a call to change. A module has none."""
    return value if isinstance(value, ModuleType) else copy.deepcopy(value, memo)


class compile(Generic[Parameters, Result]):
    """Decorates a function or a method that is called many times. Its meaning does not change.

    The body runs at each call, and its plans and kernels come from the caches. Adopted blocks are
    up to date when it returns.
    """

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        functools.update_wrapper(self, function)
        self._function: Callable[..., Result] = _loops.read_function(function)

    def __call__(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        result = self._function(*args, **kwargs)
        _embed.update_blocks()
        return result

    def __get__(self, instance: object, owner: type | None = None) -> compile[..., Result]:
        bind = getattr(type(self._function), "__get__", None)
        bound = bind(self._function, instance, owner) if bind else self._function
        return self if bound is self._function else compile(bound)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, compile) and self._function == other._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickle finds a function by its name, which the decorator has usually taken over."""
        name = getattr(self, "__qualname__", "")
        is_named = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_named else (compile, (self._function,))

    def explain(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        """The plan of a call with these arguments.

        The body runs on copies of them, and of a method's object. What else it changes is changed.
        """
        memo: dict[int, Any] = {}
        function = _stand_in(self._function, memo)
        arguments = [_stand_in(value, memo) for value in args]
        keywords = {name: _stand_in(value, memo) for name, value in kwargs.items()}
        attributes = getattr(getattr(function, "__self__", None), "__dict__", {})
        # Neither the copying nor earlier work belongs in the plan.
        _control.eval(arguments, keywords, attributes)
        _control.eval()
        return _control.explain(function(*arguments, **keywords), arguments, keywords, attributes)
