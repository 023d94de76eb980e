"""Processes that a rank starts are no part of its job. They may do anything but use arrays."""

import os
import signal
import sys
from multiprocessing.reduction import ForkingPickler
from types import FrameType
from typing import NamedTuple, NoReturn

from shale import _core, _errors, _lockstep

_VARIABLE = "SHALE_PARENT_RANK"
_ADVICE = "Give it NumPy's arrays, from numpy.asarray(a), and let it use NumPy itself"


class Parent(NamedTuple):
    process: int
    rank: int
    size: int


class ChildError(_errors.Error):
    def __str__(self) -> str:
        return (
            "a process that a rank has started cannot use Shale's arrays, also while it imports "
            f"the script to find its functions. {_ADVICE}"
        )


def _is_from_multiprocessing() -> bool:
    return any(word.startswith("from multiprocessing.") for word in sys.orig_argv[1:])


def _find_parent() -> Parent | None:
    """A new interpreter inherits the launcher's variables, and must not take the rank's place."""
    if _VARIABLE not in os.environ:
        return None
    *numbers, launch = os.environ[_VARIABLE].split(" ", len(Parent._fields))
    has_the_same_place = launch and launch == _core.launch()
    return Parent(*map(int, numbers)) if has_the_same_place or _is_from_multiprocessing() else None


PARENT: Parent | None = _find_parent()
_LAUNCH = _core.launch()  # before MPI starts, which may set such variables itself


def prepare() -> None:
    """Once the context is open: the job's in a rank, and one that only plans in a child."""
    if PARENT:
        vars(_errors)["NeedsData"] = ChildError
        _core.set_guard(_refuse_after_imports)
        return
    os.environ[_VARIABLE] = " ".join(map(str, (os.getpid(), *_core.place(), _LAUNCH)))
    os.register_at_fork(after_in_child=_after_fork)


def keep_from_children(array_type: type) -> None:
    """A pool pickles on a thread of its own, and hangs if a worker cannot unpickle a task."""
    ForkingPickler.register(array_type, _refuse_to_send)


def end_job_if_stuck(error: BaseException) -> None:
    """A pool would start workers for ever if each failed as it imported the script."""
    if PARENT and isinstance(error, ChildError) and _is_from_multiprocessing():
        os.kill(PARENT.process, signal.SIGTERM)


def _after_fork() -> None:
    _lockstep.stop()
    _core.disown()
    _core.set_guard(_refuse)


def _refuse() -> NoReturn:
    raise ChildError


def _refuse_after_imports() -> None:
    """A module's top level may make arrays, as long as it needs none of their values."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            return
        frame = frame.f_back
    raise ChildError


def _refuse_to_send(_array: object) -> NoReturn:
    raise _errors.Error(f"Shale's arrays cannot be sent to another process. {_ADVICE}")
