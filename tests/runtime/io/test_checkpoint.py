"""Checkpoints: what they hold, who may write them, and those of earlier releases."""

# Ranks: 1 2x3

import fcntl
import os
import random
import shutil
from pathlib import Path

import numpy
import pytest
import shale
import shale.numpy as np
from every_spec import assert_same, numbers
from shale import checkpoint
from shared_folder import folder, once  # noqa: F401

# ruff: noqa: F811

shale.set_mesh("x=*, y=*")
shale.set_option("split-threshold", 0)


def typed(values):
    return {name: (type(value), value) for name, value in values.items()}


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_checkpoint_gives_back_arrays_and_numbers(folder):
    path, a = folder / "state", numpy.arange(35.0).reshape(7, 5)
    numbers = {"step": 2**62 + 1, "time t": 0.1, "größe": 1 - 2j}
    assert not checkpoint.exists(path)
    checkpoint.save(path, numbers, u=shale.shard(a, "x, y"), half=np.ones(3, np.bfloat16))
    assert checkpoint.exists(path)
    state = checkpoint.load(path, {"u": "-, y*x"})
    assert [(state[name], type(state[name])) for name in numbers] == [
        (value, type(value)) for value in numbers.values()
    ]
    assert state["half"].dtype == np.bfloat16
    assert state["u"].sharding == shale.shard(a, "-, y*x").sharding
    assert_same(state["u"], a)
    assert numpy.array_equal(numpy.load(path / "generation-1" / "u.npy"), a)


def test_a_checkpoint_replaces_the_last_and_only_its_own_files(folder):
    a = numpy.arange(100_000.0)
    once((folder / "notes.npy").write_text, "mine")
    checkpoint.save(folder, u=a, old=1)
    pending = checkpoint.load(folder)["u"]
    checkpoint.save(folder, u=-a)
    assert sorted(os.listdir(folder)) == ["MANIFEST", "generation-2", "notes.npy"]
    assert list(checkpoint.load(folder)) == ["u"]
    assert_same(pending, a)


def test_bad_checkpoints_are_refused(folder):
    with pytest.raises(FileNotFoundError, match="MANIFEST"):
        checkpoint.load(folder)
    checkpoint.save(folder, u=1)
    for name in "", "../up", "a\nb", "n" * 201:
        with pytest.raises(ValueError, match="cannot name an entry"):
            checkpoint.save(folder, {name: 2})
    failing = shale.custom_blocks(lambda block: 1 / 0, np.zeros(2))
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        checkpoint.save(folder, u=2, v=failing)
    with pytest.raises(ValueError, match="no entry 'w'"):
        checkpoint.load(folder, {"w": "x"})
    assert checkpoint.load(folder) == {"u": 1}
    good = (folder / "MANIFEST").read_text()
    for text, kind, cause in [
        (good.replace("checkpoint 1", "checkpoint 3"), NotImplementedError, "version 3"),
        (good.removesuffix("end\n"), ValueError, "cut short"),
        (good.replace(" u", " ../u"), ValueError, "entry 1 is malformed"),
        ("include *.txt\n", ValueError, "not a checkpoint's manifest"),
    ]:
        once((folder / "MANIFEST").write_text, text)
        for call in checkpoint.load, checkpoint.save:
            with pytest.raises(kind, match=cause):
                call(folder)


def test_one_ranks_request_is_everyones():
    assert not checkpoint.requested()
    assert checkpoint.requested(shale.rank() == shale.size() - 1)
    assert not checkpoint.requested()


# ---- Integers and generators ----


def test_integers_come_back_exactly(folder):
    edges = [2**bits + step for bits in (53, 63, 64, 71, 72, 100, 20_000) for step in (-1, 0, 1)]
    values = {str(i): value for i, value in enumerate([0, *edges, *(-edge for edge in edges)])}
    values |= {"yes": True, "no": False}
    checkpoint.save(folder, values)
    assert typed(checkpoint.load(folder)) == typed(values)


def test_a_list_is_never_rounded(folder):
    for inexact in [2**100, 1], [2**63 + 1, -1], [[0.5], [2**53 + 1]]:
        with pytest.raises(OverflowError, match="integers of 'counts'"):
            checkpoint.save(folder, counts=inexact)
    checkpoint.save(folder, counts=[2**63 - 1, -1], mixed=(3, 0.5))
    state = checkpoint.load(folder)
    assert (state["counts"].tolist(), state["mixed"].tolist()) == ([2**63 - 1, -1], [3, 0.5])


def numpys(bits):
    return numpy.random.Generator(bits(7))


# Each draw leaves half of something in the generator, where it can: 32 bits, or a normal pair.
GENERATORS = {
    "ours": (lambda: np.random.default_rng(2**70), lambda g: g.normal(size=5)),
    "unseeded": (np.random.default_rng, lambda g: g.integers(99, size=5)),
    "our RandomState": (lambda: np.random.RandomState(7), lambda g: g.randn(5)),
    "PCG64": (lambda: numpys(numpy.random.PCG64), lambda g: g.random(5, "f4")),
    "MT19937": (lambda: numpys(numpy.random.MT19937), lambda g: g.random(5, "f4")),
    "Philox": (lambda: numpys(numpy.random.Philox), lambda g: g.random(5, "f4")),
    "SFC64": (lambda: numpys(numpy.random.SFC64), lambda g: g.random(5, "f4")),
    "spawning": (lambda: numpy.random.default_rng(7), lambda g: g.spawn(1)[0].random(5)),
    "RandomState": (lambda: numpy.random.RandomState(7), lambda g: g.randn(5)),
    "Python's": (lambda: random.Random(7), lambda g: [g.gauss(0, 1) for _ in range(5)]),
}


@pytest.mark.parametrize("name", GENERATORS)
def test_a_generator_goes_on_where_it_was(folder, name):
    make, draw = GENERATORS[name]
    generator = make()
    draw(generator)
    checkpoint.save(folder, rng=generator)
    resumed = checkpoint.load(folder)["rng"]
    assert type(resumed) is type(generator)
    for _ in range(2):
        numpy.testing.assert_array_equal(draw(resumed), draw(generator))


@pytest.mark.parametrize("value", ["text", None, {"seed": 2**100}, {1, 2}])
def test_what_cannot_be_held_is_refused_by_name(folder, value):
    checkpoint.save(folder, step=1)
    with pytest.raises(TypeError, match="'extra'"):
        checkpoint.save(folder, step=2, extra=value)
    assert checkpoint.load(folder) == {"step": 1}


# ---- Other jobs ----


def test_one_job_saves_at_a_time(folder):
    checkpoint.save(folder, step=1)
    last = shale.rank() == shale.size() - 1
    other_job = os.open(folder / ".shale-lock", os.O_RDWR | os.O_CREAT) if last else None
    if last:
        fcntl.flock(other_job, fcntl.LOCK_EX)
    once((folder / "generation-2").mkdir)
    with pytest.raises(OSError, match="another job is saving"):
        checkpoint.save(folder, step=2)
    assert sorted(os.listdir(folder)) == [".shale-lock", "MANIFEST", "generation-1", "generation-2"]
    assert checkpoint.load(folder) == {"step": 1}
    if last:
        os.close(other_job)  # as its death would
    checkpoint.save(folder, step=2)
    assert sorted(os.listdir(folder)) == ["MANIFEST", "generation-2"]


@pytest.mark.parametrize("is_first", [True, False])
def test_what_killed_saves_left_is_cleared(folder, is_first):
    def leave():
        for name in ".shale-unfinished-1", "generation-2/.shale-unfinished-2", "generation-9/v.npy":
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text("half")

    if not is_first:
        checkpoint.save(folder, step=1)
    once(leave)
    checkpoint.save(folder, step=2)
    generation = "generation-1" if is_first else "generation-2"
    found = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
    assert found == ["MANIFEST", generation, f"{generation}/step.npy"]


# ---- Format 1. Users have these on disk: never rewrite the sample, or loosen these tests. ----

RELEASED = Path(__file__).parent / "released" / "checkpoint-1"
GRID = numpy.arange(35).reshape(5, 7)
RELEASED_NUMBERS = {"step": 2**53 + 1, "time": 0.1, "phase": 1 - 2j}


def released_arrays():
    return {
        "u": np.asarray(GRID / 3),
        "solid": np.asarray(GRID % 3 == 0),
        "wave é": np.asarray((GRID * 1j).astype("c8")),
        "coarse": np.asarray(GRID).astype(np.bfloat16),
        "none": np.zeros((0, 4), "i2"),
    }


def test_a_released_checkpoint_opens_whole():
    state, arrays = checkpoint.load(RELEASED, {"u": "y, x"}), released_arrays()
    assert list(state) == [*RELEASED_NUMBERS, *arrays]
    assert typed({name: state[name] for name in RELEASED_NUMBERS}) == typed(RELEASED_NUMBERS)
    for name, want in arrays.items():
        got = state[name]
        assert (got.dtype, got.shape, got.tolist()) == (want.dtype, want.shape, want.tolist())


def test_a_job_goes_on_from_a_released_checkpoint(folder):
    once(shutil.copytree, RELEASED, folder / "state")
    state = checkpoint.load(folder / "state")
    checkpoint.save(folder / "state", state, rng=np.random.default_rng(0))
    assert (folder / "state" / "MANIFEST").read_text().startswith("shale-checkpoint 2\n")
    assert_same(checkpoint.load(folder / "state")["u"], GRID / 3)


def test_what_format_1_can_hold_is_still_saved_in_it(folder):
    checkpoint.save(folder, RELEASED_NUMBERS | released_arrays())
    assert contents(folder) == contents(RELEASED)


def test_every_kind_of_entry_of_format_1(folder):
    """Written from the manual's description, so that it does not change with the code."""
    codes = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
    arrays = {f"a {code}": numbers(3, 2, dtype=code) for code in codes}
    arrays |= {
        "end": numpy.array(7),
        " .npy ": numpy.zeros(2, "u8"),
        "n" * 200: numpy.ones(9, "u1"),
    }
    values = {"count": 2**64 - 1, "low": -(2**63), "huge": 1e300, "z": 1j}

    def write():
        (folder / "generation-41").mkdir()
        lines = ["shale-checkpoint 1", "generation-41"]
        for name, value in (arrays | values).items():
            numpy.save(folder / "generation-41" / f"{name}.npy", value)
            kind = "array" if name in arrays else "scalar"
            lines.append(f"{kind} {numpy.asarray(value).dtype} {name}")
        (folder / "MANIFEST").write_text("\n".join([*lines, "end", ""]))

    once(write)
    state = checkpoint.load(folder)
    assert_same([state.pop(name) for name in arrays], list(arrays.values()))
    assert typed(state) == typed(values)
