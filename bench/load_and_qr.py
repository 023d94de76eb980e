"""Loading a .npy file, and QR of a tall matrix, beside NumPy on rank 0.

    mpirun -n 2 shale run bench/load_and_qr.py [--scale N]

At full size it writes 2 GiB to the working directory. Both sides read it from the page cache.
"""

import argparse
import os
import resource
import time
from collections.abc import Callable

import numpy
import shale
import shale.numpy as np

PATH = "load-benchmark.npy"
MIB = 1 << 20


def best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        shale.barrier()
        start = time.perf_counter()
        work()
        shale.barrier()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(title: str, ours: float, work: Callable[[], object]) -> None:
    theirs = best(work if shale.rank() == 0 else lambda: None)
    print(f"{title}: Shale {ours:.3f} s, NumPy {theirs:.3f} s: {theirs / ours:.2f} times as fast")


def loading(rows: int) -> None:
    if shale.rank() == 0:
        with open(PATH, "wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, 16384)}
            numpy.lib.format.write_array_header_1_0(file, header)
            for row in range(rows):
                file.write(numpy.full(16384, float(row)).data)
    size = rows * 16384 * 8
    ours = best(lambda: shale.eval(np.load(PATH)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    bound = 1.1 * size / shale.size() + 64 * MIB
    assert float(np.load(PATH).sum()) == 16384 * sum(range(rows))
    compare(f"load of {size // MIB} MiB", ours, lambda: numpy.load(PATH))
    peak = max(int(shale.scatter(peak, root)) for root in range(shale.size()))
    print(f"  largest resident peak {peak // MIB} MiB; 1.1 shares + 64 MiB is {bound // MIB:.0f}")
    if shale.rank() == 0:
        os.remove(PATH)


def tall_qr(rows: int) -> None:
    a = np.random.default_rng(0).random((rows, 64))
    shale.eval(a)
    ours = best(lambda: shale.eval(np.linalg.qr(a)))
    q, r = np.linalg.qr(a)
    assert float(np.abs(q @ r - a).max()) < 1e-10
    host = shale.gather(a)
    compare(f"QR of {rows} x 64", ours, lambda: host is None or numpy.linalg.qr(host))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time loading and QR beside NumPy.")
    parser.add_argument("--scale", type=int, default=1, help="divides the sizes")
    scale = parser.parse_args().scale
    loading(16384 // scale)
    tall_qr(1_000_000 // scale)
