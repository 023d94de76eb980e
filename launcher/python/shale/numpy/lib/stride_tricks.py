"""Overlapping views. They are read-only, and their bounds are checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from shale import _core
from shale.numpy import _host
from shale.numpy._arguments import Axes, Shape, as_tuple

if TYPE_CHECKING:
    from shale.numpy._array import ndarray

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """`strides` are in bytes, as `x.strides` are."""
    a = _host.asarray(x)
    shape = a.shape if shape is None else shape
    strides = a.strides if strides is None else strides
    if len(shape) != len(strides):
        raise ValueError("shape and strides must have the same length")
    if any(stride % a.itemsize for stride in strides):
        raise ValueError(f"the strides {tuple(strides)} must be multiples of {a.itemsize} bytes")
    return _core.as_strided(a, shape, [stride // a.itemsize for stride in strides])


def sliding_window_view(
    x: ArrayLike,
    window_shape: Shape,
    axis: Axes = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    if axis is not None and len(as_tuple(axis)) != len(as_tuple(window_shape)):
        raise ValueError("window_shape and axis must have the same length")
    return _core.sliding_window_view(x, window_shape, axis)
