"""A long transform's peak, as planned and as counted, against the process's own."""

import pytest
from jobs import shale

SCRIPT = r"""
import re, sys
from pathlib import Path
import pytest, shale, shale.numpy as np

def resident_peak():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10

transform, shape = getattr(np.fft, sys.argv[1]), eval(sys.argv[2])
shale.eval(transform(np.ones(64)))
before = resident_peak()
a = np.ones(shape, float if sys.argv[1] == "rfft" else complex)
shale.eval(a)
result = transform(a)
planned = float(re.search(r"peak ([\d.]+) MiB", shale.explain(result))[1]) * 2**20
shale.set_option("memory-limit", int(0.9 * planned))
with pytest.raises(MemoryError):
    shale.eval(result)
shale.set_option("memory-limit", "1G")
shale.eval(result)
print(planned, shale.stats()["peak_bytes"], resident_peak() - before)
"""

SLACK = 12 << 20  # for MPI's buffers, and the libraries' code


@pytest.mark.parametrize(
    ("name", "shape", "ranks"),
    [
        ("fft", 1_000_003, 1),
        ("rfft", 1 << 22, 1),
        ("irfft", 1_000_004, 1),
        ("fft", (3, 1_000_003), 3),
    ],
)
def test_the_peak_includes_fftws_own_memory(tmp_path, name, shape, ranks):
    (tmp_path / "job.py").write_text(SCRIPT)
    output = shale("run", tmp_path / "job.py", name, shape, ranks=ranks).stdout
    planned, counted, resident = map(float, output.split())
    assert resident - SLACK <= counted <= 1.01 * planned <= 1.5 * resident
