"""Masked arrays are NumPy's own, and so are their functions."""

import functools
import types
from typing import Any

import numpy

from shale.numpy import _relatives


@functools.cache
def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # asking must not import numpy.ma, which is slow
        raise AttributeError(name)
    member = getattr(numpy.ma, name)
    is_function = isinstance(member, types.FunctionType)
    return _relatives.run_in_numpy(f"ma.{name}", member) if is_function else member
