"""NumPy programs give NumPy's answers when only their import is changed."""

# Ranks: 1 3 2x2
from pathlib import Path

import against_numpy
import pytest

SOURCE = Path(__file__).with_name("kernels.py").read_text()


def load(module):
    names = {}
    exec(compile(SOURCE.replace("import numpy", f"import {module}"), "kernels.py", "exec"), names)
    return names


KERNELS = {module: load(module) for module in ("numpy", "shale.numpy")}
NAMES = [name for name in KERNELS["numpy"] if name != "np" and not name.startswith("_")]


@pytest.mark.parametrize("split_threshold", [0, "128K"])
@pytest.mark.parametrize("name", NAMES)
def test_kernel(name, split_threshold):
    def program(np, t):
        for result in KERNELS[np.__name__][name]():
            t.see(result, exact=False)

    against_numpy.check(program, split_threshold=split_threshold, poison=1)
