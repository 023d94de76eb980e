"""Time Shale's sort on all ranks against NumPy's on rank 0 alone.

mpirun -n 2 shale run bench/sort.py [--size N] [--repeats R]
"""

import argparse
import sys
import time

import numpy
import shale
import shale.numpy as np

KEYS = {
    "uniform": lambda rng, size: rng.random(size),
    "normal": lambda rng, size: rng.standard_normal(size),
    "ten values": lambda rng, size: np.floor(rng.random(size) * 10),
}


def race(keys, repeats):
    """The best seconds of each, in turns so that both meet the same noise; and if they agree."""
    host = shale.gather(keys, root=0)
    ours, theirs = [], []
    for _ in range(repeats):
        got = want = None  # so that their memory can be used again
        shale.barrier()
        began = time.perf_counter()
        got = np.sort(keys)
        shale.eval(got)
        shale.barrier()
        ours.append(time.perf_counter() - began)
        began = time.perf_counter()
        if shale.rank() == 0:
            want = numpy.sort(host)
        theirs.append(time.perf_counter() - began)
    got = shale.gather(got, root=0)
    return min(ours), min(theirs), shale.rank() != 0 or numpy.array_equal(got, want)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=50_000_000, help="float64 keys")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.size < 1 or args.repeats < 1:
        parser.error("the size and the repeats must be positive")

    print(f"| {args.size:,} float64 | Shale, {shale.size()} ranks | NumPy, one core | ratio |")
    print("|---|---|---|---|")
    all_agree = True
    for name, make in KEYS.items():
        keys = make(np.random.default_rng(1), args.size)
        shale.eval(keys)
        ours, theirs, agree = race(keys, args.repeats)
        all_agree &= agree
        ratio = f"{ours / max(theirs, 1e-9):.2f}" if agree else "WRONG"
        print(f"| {name} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {ratio} |")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
