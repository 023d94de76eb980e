"""Activations. They fuse with the work around them."""

from __future__ import annotations

from numpy.typing import ArrayLike

from shale import _core
from shale.numpy import ndarray, ufunc
from shale.numpy._arguments import Axes, over

__all__ = ["gelu", "log_softmax", "logsumexp", "relu", "sigmoid", "silu", "softmax"]

relu = ufunc("relu")
sigmoid = ufunc("sigmoid")
silu = ufunc("silu")
gelu = ufunc("gelu")  # the exact form, with erf


def softmax(x: ArrayLike, axis: Axes = -1) -> ndarray:
    """exp(x), scaled to sum to 1 over `axis`."""
    return _core.softmax(x, over(axis))


def log_softmax(x: ArrayLike, axis: Axes = -1) -> ndarray:
    return _core.log_softmax(x, over(axis))


def logsumexp(a: ArrayLike, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """log(sum(exp(a))), with no overflow."""
    return _core.logsumexp(a, over(axis, keepdims))
