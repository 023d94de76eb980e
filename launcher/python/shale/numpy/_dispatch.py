"""NumPy's own functions, called on our arrays, run ours of the same name."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy

from shale import _errors


def counterpart(module: str, name: str) -> Any:
    """Our function for NumPy's. One that we lack is an error: it does not gather."""
    ours = "shale." + module
    function = getattr(sys.modules.get(ours), name, None)
    if function is None:
        raise NotImplementedError(str(_errors.missing(ours, name)))
    return function


@functools.cache
def ufunc_for(ufunc: numpy.ufunc) -> Any:
    return counterpart("numpy", ufunc.__name__)


def call_ufunc(ufunc: numpy.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    function = ufunc_for(ufunc)
    if len(options.get("out", ())) == 1:
        (options["out"],) = options["out"]
    if not hasattr(function, method):
        raise NotImplementedError(str(_errors.missing("shale.numpy", f"{ufunc.__name__}.{method}")))
    return getattr(function, method)(*inputs, **options)


@functools.cache
def function_for(function: Any) -> Any:
    ours = counterpart(function.__module__, function.__name__)
    if ours is function:  # one that shale.numpy takes from NumPy as it is
        return function.__wrapped__
    return ours
