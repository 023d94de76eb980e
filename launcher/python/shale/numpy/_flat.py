"""a.flat: an array's elements in C order. It costs what indexing the array itself does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import ArrayLike, NDArray

from shale.numpy import _creation, _host, _indexing

if TYPE_CHECKING:
    from shale.numpy._array import ndarray


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Flat, Any], Any]:
    return lambda self, other: compare(self.copy(), other)


class Flat:
    def __init__(self, base: ndarray) -> None:
        self.base = base
        self.index = 0  # of the element that iteration gives next

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> ndarray:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def copy(self) -> ndarray:
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.copy().__array__(dtype, copy)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def _resolve(self, key: Any) -> tuple[int, ...] | range | ndarray:
        """One element's coordinates, or the flat positions of several."""
        if isinstance(key, tuple):
            if len(key) != 1:
                raise IndexError(f"a.flat has one axis, but {len(key)} were indexed")
            (key,) = key
        if key is ... or isinstance(key, slice):
            return range(len(self))[slice(None) if key is ... else key]
        if isinstance(key, int | numpy.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"index {key} is out of bounds for size {len(self)}")
            return tuple(map(int, numpy.unravel_index(int(key) % len(self), self.base.shape)))
        positions = _indexing.as_indices(key)
        if positions.dtype.kind not in "biu":
            raise IndexError(
                "a.flat takes an integer, a slice, or an array of integers or booleans"
            )
        if positions.dtype.kind != "b":
            return positions
        if positions.shape != (len(self),):
            raise IndexError(
                f"a mask of shape {positions.shape} does not match {len(self)} elements"
            )
        return _indexing.flatnonzero(positions)

    def _is_most(self, positions: range) -> bool:
        """Whether flattening the whole array costs less than sending an index for each."""
        return 4 * len(positions) >= len(self)

    def __getitem__(self, key: Any) -> ndarray:
        at = self._resolve(key)
        if isinstance(at, tuple):
            return self.base[at]
        if isinstance(at, range) and self._is_most(at):
            return self.copy()[_slice(at)]
        return self.base.take(_vector(at))

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        """Values repeat as needed."""
        at, values = self._resolve(key), _host.asarray(value, self.base.dtype)
        if isinstance(at, tuple):
            self.base[at] = values
        elif isinstance(at, range) and self._is_most(at) and values.size in (1, len(at)):
            flat = self.copy()
            flat[_slice(at)] = values.ravel()
            self.base[...] = flat.reshape(self.base.shape)
        else:
            self.base.put(_vector(at), values)


def _slice(positions: range) -> slice:
    return slice(positions.start, None if positions.stop < 0 else positions.stop, positions.step)


def _vector(positions: range | ndarray) -> ndarray:
    if isinstance(positions, range):
        return _creation.arange(positions.start, positions.stop, positions.step)
    return positions
