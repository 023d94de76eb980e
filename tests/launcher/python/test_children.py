"""Processes that a rank starts, and the cores that it and they may use."""

import os
import sys

import jobs
import pytest

POOLS = """
import concurrent.futures, multiprocessing, os, subprocess, sys, numpy, shale, shale.numpy as np

GRID = np.arange(10.0)

def square(v):
    return float(numpy.square(v).sum())

def use_an_array(_):
    return float(GRID.sum())

def refusal(call):
    try:
        call()
    except shale.Error as error:
        return str(error)

if __name__ == "__main__":
    assert float(GRID.sum()) == 45
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(square, [2, numpy.asarray(GRID)]) == [4, 285]
            assert "cannot use Shale's arrays" in refusal(lambda: pool.map(use_an_array, [0]))
            assert "cannot be sent" in refusal(lambda: pool.map(square, [GRID]))
    with concurrent.futures.ProcessPoolExecutor(1) as executor:
        assert list(executor.map(square, [3])) == [9]
    if os.fork() == 0:
        sys.exit(0 if refusal(lambda: GRID + 1) else 1)
    assert os.wait()[1] == 0
    print(float(GRID.sum()))
"""


@pytest.mark.parametrize(
    "launcher, ranks", [([jobs.BUILD / "bin/shale", "run"], 2), ([sys.executable], None)]
)
def test_children_may_do_all_but_use_arrays(tmp_path, launcher, ranks):
    (tmp_path / "pools.py").write_text(POOLS)
    done = jobs.run(*launcher, tmp_path / "pools.py", ranks=ranks)
    assert (done.stdout, done.stderr) == ("45.0\n", "")


UNGUARDED = """
import multiprocessing, shale.numpy as np
total = float(np.ones(3).sum())
if __name__ == "__main__":
    multiprocessing.get_context("spawn").Pool(1).map(abs, [1])
"""


def test_workers_that_need_arrays_to_start_end_the_job(tmp_path):
    (tmp_path / "unguarded.py").write_text(UNGUARDED)
    command = '"$@"; [ $? -ne 0 ]', "sh", jobs.BUILD / "bin/shale", "run", tmp_path / "unguarded.py"
    done = jobs.run("sh", "-c", *command, timeout=60)
    assert "while it imports the script" in done.stderr


@pytest.mark.parametrize("launcher", [[jobs.BUILD / "bin/shale", "run"], [sys.executable]])
def test_omp_proc_bind_leaves_a_rank_its_cores(tmp_path, launcher):
    (tmp_path / "cores.py").write_text("import os, shale\nprint(len(os.sched_getaffinity(0)))")
    done = jobs.run(*launcher, tmp_path / "cores.py", env={"OMP_PROC_BIND": "true"})
    assert int(done.stdout) == len(os.sched_getaffinity(0))


def test_omp_proc_bind_leaves_a_rank_its_threads():
    free, bound = (
        next(line for line in jobs.shale("info", env=env).stdout.splitlines() if "thread" in line)
        for env in ({"OMP_PROC_BIND": None}, {"OMP_PROC_BIND": "true"})
    )
    assert bound == free
