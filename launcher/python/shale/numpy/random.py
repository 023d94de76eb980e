"""Random numbers. A seed gives the same bits on any mesh. The stream is ours, not NumPy's."""

from __future__ import annotations

import functools
import operator
import secrets
from typing import TYPE_CHECKING, Any

import numpy
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from shale import _core, _errors, _job
from shale.numpy import _elementwise, _host, _indexing
from shale.numpy._arguments import Axes as Size
from shale.numpy._arguments import Out, Type, as_tuple, deliver

if TYPE_CHECKING:
    from shale.numpy._array import ndarray


def _seed_bits(seed: Any) -> int:
    if seed is None:  # rank 0 chooses for all
        fresh = numpy.uint64(secrets.randbits(64))
        return 0 if _job.PLANNED_RANKS else int(_host.scatter(fresh, 0))
    if not isinstance(seed, numpy.random.SeedSequence):
        if not numpy.iterable(seed) and 0 <= operator.index(seed) < 2**64:
            return operator.index(seed)
        seed = numpy.random.SeedSequence(numpy.asarray(seed).tolist())
    return int(seed.generate_state(1, numpy.uint64)[0])


class Generator:
    """Every rank must make the same draws from it. A copy of it replays them."""

    def __init__(self, seed: Any = None) -> None:
        self._state = _core.default_rng(_seed_bits(seed))

    def _fill(self, draw: Any, size: Size, dtype: Type, out: Out) -> ndarray:
        shape = size if size is not None else () if out is None else out.shape
        if out is not None and out.dtype != numpy.dtype(dtype):
            raise TypeError(f"out has the type {out.dtype}, but {numpy.dtype(dtype)} is drawn")
        if out is not None and out.shape != as_tuple(shape):
            raise ValueError(f"out has the shape {out.shape}, but the size is {size}")
        return deliver(draw(self._state, dtype, shape), out)

    def random(self, size: Size = None, dtype: Type = None, out: Out = None) -> ndarray:
        return self._fill(_core.random, size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: Type = None, out: Out = None) -> ndarray:
        return self._fill(_core.standard_normal, size, dtype, out)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> ndarray:
        return _core.uniform(self._state, low, high, size)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        return _core.normal(self._state, loc, scale, size)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: Type = None,
        endpoint: bool = False,
    ) -> ndarray:
        low, high = (0, low) if high is None else (low, high)
        return _core.integers(self._state, low, high, endpoint, dtype, size)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        return _core.exponential(self._state, scale, size)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        return _elementwise.exp(self.normal(mean, sigma, size))

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> ndarray:
        """The sample is in random order whatever `shuffle` says, since that costs nothing."""
        items = _host.asarray(a)
        if not items.ndim and items.dtype.kind not in "iub":
            raise ValueError(f"a must be a sequence or an integer, not a scalar of {items.dtype}")
        count = items.shape[axis] if items.ndim else operator.index(items)
        chosen = _core.choice(self._state, count, p, replace, () if size is None else size)
        return _indexing.take(items, chosen, axis) if items.ndim else chosen

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        items = _host.asarray(x)
        if not items.ndim and items.dtype.kind in "iub":
            count = max(operator.index(items), 0)
            return self.choice(count, count, replace=False)
        axis = normalize_axis_index(axis, items.ndim)
        return self.choice(items, items.shape[axis], replace=False, axis=axis)

    def shuffle(self, x: ndarray, axis: int = 0) -> None:
        length = len(x)  # which refuses a scalar
        if isinstance(x, list):
            if axis != 0:
                raise NotImplementedError("only an array can be shuffled along another axis")
            x[:] = [x[i] for i in self.permutation(length).tolist()]
            return
        with _host.updating(x) as target:
            target[...] = self.permutation(target, axis)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise _errors.missing(f"{__name__}.{type(self).__name__}", name)


def default_rng(seed: Any = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed)


class RandomState(Generator):
    """The names of NumPy's older interface, on the same stream."""

    def seed(self, seed: Any = None) -> None:
        self._state = _core.default_rng(_seed_bits(seed))

    def rand(self, *shape: int) -> ndarray:
        return self.random(shape)

    def randn(self, *shape: int) -> ndarray:
        return self.standard_normal(shape)

    random_sample = Generator.random
    randint = Generator.integers


@functools.cache
def _shared() -> RandomState:
    """Seeding it takes all ranks, so that waits for the first draw."""
    state = RandomState(0)
    state._state.clear()
    return state


def __getattr__(name: str) -> Any:
    """The methods of one shared RandomState are this module's functions."""
    if name.startswith("_") or not hasattr(RandomState, name):
        raise _errors.missing(__name__, name)

    @functools.wraps(getattr(RandomState, name))
    def function(*arguments: Any, **options: Any) -> Any:
        if name != "seed" and not _shared()._state:
            _shared().seed()
        return getattr(_shared(), name)(*arguments, **options)

    return function
