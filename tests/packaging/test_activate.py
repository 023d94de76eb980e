"""build/activate lets a user run the uninstalled build, with none of the tests' settings."""

import json
import os
import re
import sys

import pytest
from jobs import BUILD, MPIRUN, SOURCE, run

# A user's shell: all that tests/environment exports is taken away again.
TEST_SETTINGS = re.findall(r"\b([A-Z]\w+)=", (BUILD / "tests/environment").read_text())
USER = {**dict.fromkeys(TEST_SETTINGS), "VIRTUAL_ENV": None}
USER["PATH"] = os.environ["PATH"].replace(f"{BUILD}/bin:", "")
SCRIPT = """
import shale, shale.numpy as np
print(shale.size(), int(np.arange(100_000).sum()))
"""


def activated(*command, env=None, **options):
    words = ["sh", "-euc", '. "$0"; exec "$@"', BUILD / "activate", *command]
    return run(*words, env={**USER, **(env or {})}, **options).stdout


@pytest.mark.parametrize("before", [None, "/the user's/modules"])
def test_only_the_search_paths_change(before):
    show = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
    env = {**USER, "PYTHONPATH": before}
    old = json.loads(run("sh", "-c", 'exec "$@"', "sh", *show, env=env).stdout)
    assert "OMPI_MCA_plm" in TEST_SETTINGS and "OMPI_MCA_plm" not in old
    assert json.loads(activated(*show, env=env)) == {
        **old,
        "PATH": f"{BUILD}/bin:{old['PATH']}",
        "PYTHONPATH": f"{BUILD}/python:{before}" if before else f"{BUILD}/python",
    }


def test_a_job_runs_with_the_flags_that_the_manual_gives(tmp_path):
    (tmp_path / "total.py").write_text(SCRIPT)
    is_open_mpi = "Open MPI" in run(*MPIRUN, "--version").stdout
    flags = ["--oversubscribe", "--allow-run-as-root"] if is_open_mpi else []
    assert all(f"`{flag}`" in (SOURCE / "docs/install.md").read_text() for flag in flags)
    options = {"cwd": tmp_path, "env": {"XDG_CACHE_HOME": tmp_path}}
    job = [*MPIRUN, *flags, "-n", 3, "shale", "run", "total.py"]
    assert activated(*job, **options) == "3 4999950000\n"
    assert activated(sys.executable, "total.py", **options) == "1 4999950000\n"
