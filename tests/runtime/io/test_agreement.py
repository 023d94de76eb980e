"""Ranks that differ in what they load or save, or in the file that one path names."""

# Ranks: 3

import contextlib
import os
import re

import numpy
import pytest
import shale
import shale.numpy as np
from shale import checkpoint
from shared_folder import folder  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(shale.size() == 1, reason="it takes two to differ")
shale.set_mesh("x=*")
IS_LAST = shale.rank() == shale.size() - 1


@pytest.fixture
def shared(folder):
    with contextlib.chdir(folder):
        for name in "a", "b":
            np.save(name, np.arange(6.0))
            np.savez(name, p=np.ones(2), q=np.zeros(2))
            np.savetxt(f"{name}.txt", np.ones((3, 2)))
            checkpoint.save(name, p=np.ones(4))
        yield folder


@pytest.fixture
def own(folder):
    """Each rank has a working directory of its own, as on disks that are local to the nodes."""
    (path := folder / str(shale.rank())).mkdir()
    with contextlib.chdir(path):
        yield path


def either(usual, odd):
    return odd if IS_LAST else usual


DIFFERENCES = [
    ("the path", lambda: np.load(either("a.npy", "b.npy"))),
    ("the path", lambda: np.load(either("a.npy", "a.npz"))),
    ("the path", lambda: np.loadtxt(either("a.txt", "b.txt"))),
    ("the path", lambda: np.fromfile(either("a.npy", "b.npy"), "u1")),
    ("the path", lambda: shale.load_joined(either(["a.npy", "b.npy"], ["b.npy", "a.npy"]))),
    ("the path", lambda: np.save(either("c", "d"), np.ones(1))),
    ("the path", lambda: np.savez(either("c", "d"), np.ones(1))),
    ("the path", lambda: np.savetxt(either("c", "d"), np.ones(1))),
    ("the path", lambda: np.ones(1).tofile(either("c", "d"))),
    ("the path", lambda: checkpoint.save(either("c", "d"), step=1)),
    ("the path", lambda: checkpoint.load(either("a", "b"))),
    ("the path", lambda: checkpoint.exists(either("a", "c"))),
    ("the number of paths", lambda: shale.load_joined(["a.npy"] * either(1, 2))),
    ("the offset", lambda: np.fromfile("a.npy", "u1", 8, offset=either(128, 136))),
    ("the type", lambda: np.fromfile("a.npy", either("f8", "i8"))),
    ("the spec", lambda: np.load("a.npy", spec=either("x", "-"))),
    ("an argument", lambda: np.loadtxt("a.txt", usecols=either(0, 1))),
    ("the name of an entry", lambda: np.load("a.npz")[either("p", "q")]),
    ("the name of an entry", lambda: checkpoint.save("c", {either("p", "q"): 1})),
    ("the kind of an entry", lambda: checkpoint.save("c", p=either(True, numpy.True_))),
    ("the function", lambda: either(checkpoint.exists, np.load)("a.npy")),
]


def test_arguments_that_differ(shared):
    before = sorted(os.listdir())
    for what, call in DIFFERENCES:
        with pytest.raises(shale.DivergenceError) as caught:
            call()
        line = call.__code__.co_firstlineno
        assert re.search(rf"test_agreement.py:{line}\b.*{what}", str(caught.value)), caught.value
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("value", [1, 2**100])
def test_numbers_that_differ_are_not_saved(shared, value):
    with pytest.raises(shale.DivergenceError):
        checkpoint.save("c", step=value + IS_LAST)
    assert not checkpoint.exists("c")


@pytest.mark.parametrize("others", [shale.barrier, checkpoint.requested])
def test_a_call_that_one_rank_makes_alone(shared, others):
    a = np.ones(3)
    shale.eval(a)
    for call in lambda: np.save("c", a), lambda: np.load("a.npy"), lambda: checkpoint.exists("a"):
        with pytest.raises(shale.DivergenceError):
            either(others, call)()


@pytest.mark.parametrize("size", [1000, 100_000])
def test_files_that_differ_in_one_element(own, size):
    a = numpy.zeros(size)
    a[size // 3] = IS_LAST
    numpy.save("a.npy", a)
    numpy.savez("a.npz", a)
    numpy.savetxt("a.txt", a, "%d")
    for call in [
        lambda: np.load("a.npy"),
        lambda: np.load("a.npz"),
        lambda: np.loadtxt("a.txt"),
        lambda: np.fromfile("a.npy"),
        lambda: shale.load_joined(["a.npy"] * 2),
    ]:
        with pytest.raises(shale.DivergenceError, match="different files by the path 'a"):
            call()
    # In a long list, a rank looks at a file only when it needs it.
    with pytest.raises(OSError, match="see different files"):
        shale.eval(shale.load_joined(["a.npy"] * 70, spec="x"))


def test_a_file_that_one_rank_lacks(own):
    if not IS_LAST:
        numpy.save("a.npy", numpy.zeros(9))
    with pytest.raises(shale.DivergenceError, match=f"rank {shale.size() - 1} looks for"):
        np.load("a.npy")


def test_identical_copies_will_do(own):
    a = numpy.arange(100_000.0)
    numpy.save("a.npy", a)
    assert float(np.load("a.npy").sum()) == a.sum()


def test_saving_needs_one_directory(own):
    for call in lambda: np.save("a", np.ones(9)), lambda: checkpoint.save("state", u=np.ones(9)):
        with pytest.raises(shale.DivergenceError, match="share this file system"):
            call()
    assert [path for path in own.rglob("*") if not path.is_dir()] == []
