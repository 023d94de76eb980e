"""The everyday programs, at a twentieth of their size, give NumPy's checksums."""

import json
import os
import re
import sys

import numpy
import pytest
from jobs import BUILD, SOURCE, run, shale

sys.path.insert(0, str(SOURCE / "bench"))
import measure_everyday  # noqa: E402

MEASURE = SOURCE / "bench" / "measure_everyday.py"
SMALL = ["--scale", 0.05, "--repeat", 0]


def results_of(done):
    return {result["name"]: result for result in map(json.loads, done.stdout.splitlines())}


@pytest.fixture(scope="module")
def reference():
    return results_of(run(sys.executable, MEASURE, "numpy", *SMALL))


@pytest.mark.parametrize(("ranks", "loops"), [(1, 0), (3, 1)])
def test_checksums(reference, ranks, loops):
    done = shale("run", "--loops", loops, MEASURE, "shale", *SMALL, ranks=ranks, timeout=240)
    results = results_of(done)
    assert len(results) == len(reference) == 23
    for name, want in reference.items():
        assert measure_everyday.agrees(results[name], want), (results[name], want)
    assert (results["metropolis"]["loop_runs"] > 0) == bool(loops)


def test_a_wrong_or_missing_output_of_any_call_is_noticed():
    def result(*calls):
        return {"checks": [list(map(measure_everyday.checksums, call)) for call in calls]}

    a = numpy.array([1.0, -1.0, 2.0])
    assert measure_everyday.agrees(result([a], [a]), result([a]))
    for wrong in [-a], [a[::-1]], [a * (1 + 1e-6)], [a * numpy.nan], [a * 1j], [], [a, a]:
        assert not measure_everyday.agrees(result([a], wrong), result([a]))


def test_the_table():
    pytest.importorskip("numba")
    options = ["--mpirun", os.environ["SHALE_TEST_MPIRUN"], *SMALL, "time_warping", "lattice_gas"]
    table = run(sys.executable, SOURCE / "bench/compare_everyday.py", *options, cwd=BUILD).stdout
    figure = r" +\d+\.\d+"
    assert re.search(rf"^time_warping({figure}){{5}}$", table, re.M)
    assert re.search(rf"^lattice_gas({figure}){{3}} +- +-$", table, re.M)
    assert re.search(rf"^of the 1 that all run({figure}){{4}}$", table, re.M)
    assert "Every checksum agrees" in table
