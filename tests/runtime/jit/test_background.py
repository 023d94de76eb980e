"""The compiler runs beside the program, only for hot kernels, and leaves nothing behind."""

import signal
import time
from pathlib import Path

import pytest
from jobs import shale

# It says that it has started, and then waits for leave to go on.
GATED_COMPILER = """#!/bin/bash
echo $$ >>started
until [ -e gate ]; do sleep 0.05; done
exec cc "$@"
"""

PROLOGUE = """
import fcntl, os, pathlib, signal, time
import numpy, shale, shale.numpy as np

shale.set_option("immediate-limit", 0)
x = np.random.default_rng(0).random(30_001)
shale.eval(x)
shale.set_option("compile-threshold", "1M")

def step(a=x):
    y = np.sin(a) * a + 0.1
    total = (y * y).sum()
    shale.eval(y, total)
    return numpy.asarray(y).tobytes(), float(total)

def compiled():
    return shale.stats()["kernels_compiled"]

def step_until(condition):
    while not shale.scatter(numpy.array(condition())):
        assert step() == first
        time.sleep(0.005)

def has_started():
    return os.path.exists("started") and os.path.getsize("started") > 0

first = step()
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "temporary").mkdir()
    (tmp_path / "gated").write_text(GATED_COMPILER)
    (tmp_path / "gated").chmod(0o700)

    def start(script, cc=tmp_path / "gated", **options):
        (tmp_path / "job.py").write_text(PROLOGUE + script)
        arguments = ["run", "--cc", cc, "--cache-dir", "cache", "job.py"]
        return shale(*arguments, cwd=tmp_path, env={"TMPDIR": tmp_path / "temporary"}, **options)

    return start


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split(") ")[1][0] != "Z"
    except OSError:
        return False


def leftovers(folder):
    processes = filter(is_running, (folder / "started").read_text().split())
    return [*processes, *folder.glob("temporary/shale-*"), *folder.glob("cache/new-*")]


SWITCH = """
step_until(has_started)
for _ in range(20):
    assert step() == first
assert compiled() == 0
if shale.rank() == 0:
    pathlib.Path("gate").touch()
step_until(lambda: compiled() > 0)
assert compiled() > 0 and step() == first
"""


@pytest.mark.parametrize("ranks", [1, 3])
def test_it_is_interpreted_meanwhile_with_the_same_bits(job, ranks, tmp_path):
    job(SWITCH, ranks=ranks)
    assert not leftovers(tmp_path)
    # The next job loads it long before it is hot.
    job("assert compiled() > 0 and not shale.stats()['compiler_runs']", cc="false", ranks=ranks)


def test_a_kernel_that_does_little_is_not_compiled(job):
    job("""
shale.set_option("compile-threshold", "8M")
for _ in range(100):
    step(x[:50])
assert not shale.stats()["compiler_runs"]
""")


def test_a_run_that_repays_the_compiler_waits_for_it(job):
    job("float((x[:, None] * x[:2000]).max())\nassert compiled() > 0", cc="cc")


def test_a_function_that_must_be_compiled_follows_an_open_order(job):
    script = """
step_until(has_started)
if shale.rank() == 0:
    pathlib.Path("gate").touch()
shale.set_option("compile-threshold", 0)
before = compiled()
assert float(abs(x).min()) >= 0 and compiled() > before + 1 and step() == first
"""
    job(script, ranks=3)


def test_a_compiler_that_fails_is_given_up(job):
    script = """
step_until(lambda: shale.stats()["compiler_failures"] > 0)
assert compiled() == 0
"""
    assert job(script, cc="false", ranks=3).stderr.count("were interpreted") == 1


def test_the_compiler_holds_none_of_the_programs_files(job):
    job("""
with open("locked", "w") as file:
    os.set_inheritable(file.fileno(), True)
    fcntl.flock(file, fcntl.LOCK_EX)
    step_until(has_started)
with open("locked") as file:
    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
""")


def test_the_end_of_the_job_ends_the_compiler(job, tmp_path):
    assert not job("step_until(has_started)", ranks=3).stderr
    assert not leftovers(tmp_path)


def test_so_does_its_death(job, tmp_path):
    job("step_until(has_started)\nos.kill(os.getpid(), signal.SIGKILL)", status=-signal.SIGKILL)
    deadline = time.monotonic() + 20
    while leftovers(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not leftovers(tmp_path)
