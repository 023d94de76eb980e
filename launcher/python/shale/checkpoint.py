"""Named arrays, numbers and generators, saved all or nothing and restored on any rank count."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Mapping
from typing import Any

from shale import _core, _entries
from shale.numpy._files import Path

__all__ = ["exists", "load", "requested", "save"]

_signalled = False


def save(path: Path, entries: Mapping[str, Any] | None = None, /, **more: Any) -> None:
    """Replace the checkpoint in the directory `path`. If this fails, the old one stays whole."""
    named = {**(entries or {}), **more}
    encoded = [_entries.encode(name, value) for name, value in named.items()]
    _core.checkpoint_save(path, list(named), [a for _, a in encoded], [kind for kind, _ in encoded])


def exists(path: Path) -> bool:
    """Whether a checkpoint has been completed at `path`."""
    return _core.checkpoint_exists(path)


def load(path: Path, specs: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Every entry, sharded as `specs` says. Numbers and generators come back as they were."""
    specs = specs or {}
    _core.same_argument("the specs", ascii(sorted(specs.items())))
    generation = _core.checkpoint_generation(path)
    is_scalar = dict(_core.checkpoint_list(path))
    if unknown := sorted(specs.keys() - is_scalar.keys()):
        raise ValueError(f"the checkpoint has no entry {unknown[0]!r}, only {list(is_scalar)}")
    try:
        state = {name: _core.checkpoint_load(path, name, specs.get(name)) for name in is_scalar}
        kinds = {name: _core.checkpoint_kind(path, name) for name in state if is_scalar[name]}
    finally:
        if _core.checkpoint_generation(path) != generation:
            raise OSError(f"{os.fsdecode(path)}: another job saved there during this load")
    return state | {name: _entries.decode(kind, state[name]) for name, kind in kinds.items()}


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
