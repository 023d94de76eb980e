"""np.errstate and np.seterr are NumPy's own. This makes the library obey them."""

import numpy
from numpy._core import umath

from shale import _core

# The values of shale_float_error.
_BITS = {"divide": 1, "over": 2, "under": 4, "invalid": 8}


def _traps() -> int:
    modes = numpy.geterr()
    for error, mode in modes.items():
        if mode in ("call", "log"):
            raise NotImplementedError(f"errstate({error}={mode!r}) is not implemented: use 'raise'")
    return sum(_BITS[error] for error, mode in modes.items() if mode == "raise")


def follow() -> None:
    _core.follow_errstate(vars(umath)["_extobj_contextvar"].get, _traps)
