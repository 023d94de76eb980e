"""NumPy's conventions for arguments, shared by the modules of this package."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, cast

from numpy.typing import ArrayLike, DTypeLike, NDArray

if TYPE_CHECKING:
    from shale.numpy._array import ndarray

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = Shape | None
Type: TypeAlias = DTypeLike | None
Out: TypeAlias = "ndarray | NDArray[Any] | None"
ReduceOptions: TypeAlias = tuple[Axes, bool, Type, ArrayLike | None, ArrayLike | None, float]

# The values of shale_casting.
CASTINGS = {"same_kind": 0, "no": 1, "equiv": 1, "safe": 2, "unsafe": 3}


def over(
    axis: Axes,
    keepdims: bool = False,
    dtype: Type = None,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
    ddof: float = 0,
) -> ReduceOptions:
    """A reduction's options, as the extension reads them."""
    return axis, keepdims, dtype, initial, None if where is True else where, ddof


def choice(keyword: str, value: object, choices: dict[str, int]) -> int:
    """The C enumerator that a string selects."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{keyword} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def as_tuple(value: Any) -> tuple[Any, ...]:
    """One number, or a sequence of them, as a tuple."""
    try:
        return tuple(value)
    except TypeError:
        return (value,)


def deliver(result: ndarray, out: Out) -> ndarray:
    """The `out=` of a function that is no ufunc. A NumPy array there receives the whole."""
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {result.shape}")
    out[...] = result
    return cast("ndarray", out)
