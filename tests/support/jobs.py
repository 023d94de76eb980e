"""Start the build tree's `shale` command, or any MPI program, from a serial pytest file."""

import os
import re
import shlex
import subprocess
from pathlib import Path

SOURCE = Path(os.environ["SHALE_TEST_SOURCE"])
BUILD = Path(os.environ["SHALE_TEST_BUILD"])
MPIRUN = shlex.split(os.environ["SHALE_TEST_MPIRUN"])


def run(*command, ranks=None, status=0, env=None, cwd=None, timeout=120):
    """Run a command, under mpirun if `ranks` is given, and check its exit status.

    `env` adds to the environment; a value of None removes a variable.
    """
    launcher = [*MPIRUN, "-n", ranks] if ranks else []
    variables = {k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    words = [str(word) for word in ("timeout", "--foreground", timeout, *launcher, *command)]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=variables, cwd=cwd
    )
    assert done.returncode == status, (
        f"{shlex.join(words)} gave {done.returncode}:\n{done.stderr}\n{done.stdout}"
    )
    return done


def shale(*arguments, **options):
    return run(BUILD / "bin" / "shale", *arguments, **options)


def mpi4py_settings():
    """The variable that makes mpi4py load this build's MPI, and not the system's default."""
    libraries = run("ldd", BUILD / ".libs" / "libshale.so").stdout
    return {"MPI4PY_LIBMPI": re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", libraries)[1]}
