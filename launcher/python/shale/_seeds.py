"""Generators that were given no seed get the same one on all ranks, and another in each job."""

import collections
import random
import secrets
from typing import Any

import numpy.random.bit_generator

from shale import _lockstep

_SEED_BITS = 128
_seed_random = random.Random.seed
_job_seed = b""
_draws: collections.Counter[int] = collections.Counter()


def start(job_seed: bytes) -> None:
    global _job_seed
    _job_seed = job_seed
    # All of NumPy's generators take their entropy by this name.
    vars(numpy.random.bit_generator)["randbits"] = _entropy
    setattr(random.Random, "seed", _seed)  # noqa: B010
    random.seed = random._inst.seed
    random.seed(job_seed)
    numpy.random.seed(list(job_seed))


def _entropy(bits: int) -> int:
    """Each call site has its own sequence, so a draw that some ranks skip shifts no other."""
    site = _lockstep.call_site() if _lockstep.holds else None
    if site is None:
        return secrets.randbits(bits)
    _draws[site] += 1
    return random.Random(b"%b %d %d" % (_job_seed, site, _draws[site])).getrandbits(bits)


def _seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed_random(self, _entropy(_SEED_BITS) if a is None else a, version)


def global_states() -> tuple[Any, Any]:
    return random.getstate(), numpy.random.get_state(legacy=False)


def set_global_states(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    numpy.random.set_state(states[1])
