"""Arrays as text. NumPy formats them, from no more elements than it would show."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import ArrayLike, NDArray

from shale import _core
from shale.numpy import _host
from shale.numpy._types import bfloat16

if TYPE_CHECKING:
    from shale.numpy._array import ndarray

__all__ = ["array2string", "array_repr", "array_str"]


def _corners(a: ndarray, edge: int, axis: int = 0) -> ndarray:
    """`a` without the middle of each long axis, but for one element that NumPy will show as dots.

    Every axis is cut before anything is joined, so that only the corners move.
    """
    if axis == a.ndim:
        return a
    extent, before = a.shape[axis], (slice(None),) * axis
    if extent <= 2 * edge + 1:
        return _corners(a, edge, axis + 1)
    ends = a[(*before, slice(edge + 1))], a[(*before, slice(extent - edge, None))]
    return _core.concatenate([_corners(end, edge, axis + 1) for end in ends], axis)


def _shown(a: ndarray, threshold: int | None, edgeitems: int | None) -> tuple[NDArray[Any], int]:
    """The corners of `a`, and a threshold at which NumPy prints them as it would print `a`."""
    options = numpy.get_printoptions()
    threshold = options["threshold"] if threshold is None else threshold
    edge = options["edgeitems"] if edgeitems is None else edgeitems
    if a.size <= threshold:
        return _host.fetch(a), threshold
    return _host.fetch(_corners(a, edge)), 0


def array2string(a: ArrayLike, *arguments: Any, **options: Any) -> str:
    host, options["threshold"] = _shown(
        _host.asarray(a), options.get("threshold"), options.get("edgeitems")
    )
    return numpy.array2string(host, *arguments, **options)


def array_str(a: ArrayLike, *arguments: Any, **options: Any) -> str:
    host, threshold = _shown(_host.asarray(a), None, None)
    with numpy.printoptions(threshold=threshold):
        return numpy.array_str(host, *arguments, **options)


def array_repr(arr: ArrayLike, *arguments: Any, **options: Any) -> str:
    a = _host.asarray(arr)
    host, threshold = _shown(a, None, None)
    with numpy.printoptions(threshold=threshold):
        text = numpy.array_repr(host, *arguments, **options)
    text = text.replace(f"shape={host.shape}", f"shape={a.shape}")
    return text.replace("float32", "bfloat16") if a.dtype is bfloat16 else text
