"""Each program of defaults.py is a job of its own, since a fault may be a hang."""

import re
from pathlib import Path

import pytest
from jobs import BUILD, shale

PROGRAMS = Path(__file__).with_name("defaults.py")
CONFIGURATION = (BUILD / "config.h").read_text()
NEEDS = {"hdf5|netcdf": "HDF5", "line_fit|singular": "LAPACKE"}


@pytest.mark.parametrize("name", re.findall(r"^def (case_\w+)", PROGRAMS.read_text(), re.M))
def test_the_program_is_right(name, tmp_path):
    for pattern, library in NEEDS.items():
        if re.search(pattern, name) and f"#define HAVE_{library} " not in CONFIGURATION:
            pytest.skip(f"this build has no {library}")
    shale("run", PROGRAMS, name, ranks=3, cwd=tmp_path)
