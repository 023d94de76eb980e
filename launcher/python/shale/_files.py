"""Files that NumPy has no function for. Each rank reads and writes only its own part."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from numpy.typing import ArrayLike

from shale import _core
from shale.numpy import ndarray
from shale.numpy._files import Path


def load_joined(paths: Iterable[Path], axis: int = 0, *, spec: str | None = None) -> ndarray:
    """The arrays of several .npy files, concatenated along `axis`."""
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError("load_joined takes a list of paths, such as sorted(glob.glob(...))")
    return _core.load_joined(paths, axis, spec)


def load_hdf5(path: Path, name: str, *, spec: str | None = None, decode: bool = True) -> ndarray:
    """An HDF5 dataset or a netCDF-4 variable, such as "fields/pressure".

    netCDF's packed values are unpacked and its missing ones are NaN, unless `decode` is false.
    """
    return (_core.load_hdf5 if decode else _core.load_hdf5_stored)(path, name, spec)


def save_hdf5(
    path: Path, datasets: Mapping[str, ArrayLike] | None = None, /, **more: ArrayLike
) -> None:
    """Replace the file by one that holds these datasets."""
    named = {**(datasets or {}), **more}
    _core.save_hdf5(path, list(named), list(named.values()))
