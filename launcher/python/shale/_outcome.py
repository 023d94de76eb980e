"""What a call on one rank returned or raised, as bytes for the others."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any

from shale import _job


def capture(function: Callable[[], object], with_traceback: bool = False) -> bytes:
    try:
        value = function()
    except BaseException as error:
        return pickle.dumps((None, _portable(error, with_traceback)))
    try:
        return pickle.dumps((value, None))
    except Exception as error:
        cause = f"a {type(value).__name__} cannot be sent to the other ranks: {error}"
        return pickle.dumps((None, TypeError(cause)))


def _portable(error: BaseException, with_traceback: bool) -> BaseException:
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if with_traceback:
        frames = traceback.extract_tb(error.__traceback__)
        users = [frame for frame in frames if not frame.filename.startswith(_job.FOLDER)]
        if users:
            copy.add_note("On rank 0:\n" + "".join(traceback.format_list(users)).rstrip())
    return copy


def release(outcome: bytes) -> Any:
    """Return or raise it. The rank that made the call does this too, so that all fail alike."""
    value, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return value
