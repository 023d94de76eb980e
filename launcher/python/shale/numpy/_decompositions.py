"""The functions of `linalg` that factorise. Their LinAlgError comes when a result is evaluated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from numpy.typing import ArrayLike

from shale import _core
from shale.numpy import _host
from shale.numpy._arguments import choice

if TYPE_CHECKING:
    from shale.numpy._array import ndarray

__all__ = [
    "cholesky", "det", "eigh", "eigvalsh", "inv", "lstsq", "qr", "slogdet", "solve",
    "solve_triangular", "svd", "svdvals",
]  # fmt: skip

# The values of shale_triangle.
_TRIANGLES = {"L": 0, "U": 1}


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    return _core.solve(a, b)


def solve_triangular(
    a: ArrayLike, b: ArrayLike, *, lower: bool = False, unit_diagonal: bool = False
) -> ndarray:
    """As SciPy's. For its `trans`, pass a.mT, which is a view."""
    return _core.solve_triangular(a, b, _TRIANGLES["L" if lower else "U"], unit_diagonal)


def inv(a: ArrayLike) -> ndarray:
    return _core.inv(a)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    return _core.cholesky(a, _TRIANGLES["U" if upper else "L"])


def det(a: ArrayLike) -> ndarray:
    return _core.det(a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    return SlogdetResult(*(part[()] for part in _core.slogdet(a, 1, 1)))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    choice("mode", mode, {"reduced": 0, "complete": 1, "r": 2})
    factors = _core.qr(a, mode == "complete", int(mode != "r"), 1)
    return factors[0] if mode == "r" else QRResult(*factors)


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    return EighResult(*_core.eigh(a, choice("UPLO", UPLO.upper(), _TRIANGLES), 1, 1))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    return _core.eigvalsh(a, choice("UPLO", UPLO.upper(), _TRIANGLES))


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`hermitian` is only a hint, and is not used."""
    return SVDResult(*_core.svd(a, full_matrices, 1, 1, 1)) if compute_uv else svdvals(a)


def svdvals(x: ArrayLike, /) -> ndarray:
    return _core.svd(x, False, 0, 1, 0)[0]


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """It evaluates, since the shape of NumPy's residuals depends on the rank."""
    a, b = _host.asarray(a), _host.asarray(b)
    if rcond is not None and rcond < 0:
        rcond = float(numpy.finfo(numpy.result_type(a.dtype, b.dtype, 1.0)).eps)
    x, residuals, rank, values = results = _core.lstsq(
        a, b, -1 if rcond is None else rcond, 1, 1, 1, 1
    )
    _core.eval(results)
    rows, columns = a.shape
    if rows <= columns or int(rank) < columns:
        residuals = residuals[:0]
    return x, residuals, rank[()], values
