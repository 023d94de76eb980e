"""Operations of the user's own."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from shale import _core
from shale.numpy import _host, ndarray

_Block = tuple[memoryview, "numpy.dtype[Any]", tuple[int, ...], tuple[int, ...]]


def custom_map(
    name: str, expression: str, dtype: DTypeLike | None = None
) -> Callable[..., ndarray]:
    """An element-wise function of up to three arrays, from a C expression in a, b and c.

    It fuses like any other. The operands are converted to `dtype`, by default their common type.
    """

    def operation(*operands: ArrayLike) -> ndarray:
        return _core.custom_map(name, expression, dtype, operands)

    operation.__name__ = operation.__qualname__ = name
    return operation


def _view(block: _Block) -> NDArray[Any]:
    memory, dtype, _, extent = block
    return numpy.frombuffer(memory, dtype).reshape(extent)


def custom_blocks(
    function: Callable[..., ArrayLike],
    *operands: ArrayLike,
    whole_axes: int | Sequence[int] = (),
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    with_start: bool = False,
) -> ndarray:
    """The array whose blocks are `function` of the operands' blocks, which are NumPy arrays.

    No block is cut along `whole_axes`. The result has the first operand's type and shape unless
    others are given, and its shape may differ only along those axes. With `with_start`, the keyword
    `start` tells the function where its block begins. It runs at evaluation, may not use Shale,
    and must not keep its arguments, which are the library's memory.
    """
    arrays = [_host.asarray(operand) for operand in operands]
    if arrays and shape is not None and len(shape) != arrays[0].ndim:
        raise ValueError(f"the shape {tuple(shape)} must have as many axes as the first operand")

    def run(result: _Block, *blocks: _Block) -> str | None:
        try:
            keywords = {"start": result[2]} if with_start else {}
            values = numpy.asarray(function(*map(_view, blocks), **keywords))
            if values.shape != result[3]:
                return f"it returned the shape {values.shape} for a block of {result[3]}"
            _view(result)[...] = values
        except Exception as error:
            return traceback.format_exception_only(error)[-1].strip()
        return None

    label = name or str(getattr(function, "__name__", "callback")).strip("<>")
    return _core.custom_blocks(label, run, dtype, whole_axes, shape, arrays)
