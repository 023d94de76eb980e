"""Time a sum and a product, plain and reproducible: mpirun -n 2 shale run reproducible.py."""

import time
from collections.abc import Callable

import shale
import shale.numpy as np


def best(work: Callable[[], np.ndarray]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        shale.eval(work())
        times.append(time.perf_counter() - start)
    return min(times)


rng = np.random.default_rng(0)
x, a = rng.normal(size=50_000_000), rng.normal(size=(512, 512))
shale.eval(x, a)
for name, work in (("sum of 50,000,000", x.sum), ("product of 512 x 512", lambda: a @ a)):
    shale.set_option("reproducible", 0)
    plain = best(work)
    shale.set_option("reproducible", 1)
    print(f"{name}: {plain * 1e3:.1f} ms, and {best(work) / plain:.1f} times that if reproducible")
