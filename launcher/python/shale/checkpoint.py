"""Named arrays and scalars, saved all or nothing and restored on any number of ranks."""

from __future__ import annotations

import signal
import threading
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from shale import _core
from shale.numpy._files import Path

__all__ = ["exists", "load", "requested", "save"]

_signalled = False


def save(path: Path, entries: Mapping[str, ArrayLike] | None = None, /, **more: ArrayLike) -> None:
    """Replace the checkpoint in the directory `path`. If this fails, the old one stays whole."""
    named = {**(entries or {}), **more}
    _core.checkpoint_save(path, list(named), list(named.values()))


def exists(path: Path) -> bool:
    """Whether a checkpoint has been completed at `path`."""
    return _core.checkpoint_exists(path)


def load(path: Path, specs: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Every entry, sharded as `specs` says. Python's numbers come back as they were."""
    specs = specs or {}
    is_scalar = dict(_core.checkpoint_list(path))
    if unknown := sorted(specs.keys() - is_scalar.keys()):
        raise ValueError(f"the checkpoint has no entry {unknown[0]!r}, only {list(is_scalar)}")
    arrays = {name: _core.checkpoint_load(path, name, specs.get(name)) for name in is_scalar}
    return {name: a.item() if is_scalar[name] else a for name, a in arrays.items()}


def requested(also: bool = False) -> bool:
    """Whether any rank has had SIGUSR1 since the last request, or gives a true `also`.

    All ranks call it at the same step, and get the same answer.
    """
    global _signalled
    answer = _core.any_rank(_signalled or also)
    if answer:
        _signalled = False
    return answer


def _on_signal(_number: int, _frame: object) -> None:
    global _signalled
    _signalled = True


# The signal would otherwise end the job. A handler of the program's own is left alone.
if (
    threading.current_thread() is threading.main_thread()
    and signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL
):
    signal.signal(signal.SIGUSR1, _on_signal)
    signal.siginterrupt(signal.SIGUSR1, False)
