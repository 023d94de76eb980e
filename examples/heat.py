"""Heat spreading through a square plate with cold edges, on a 2-D mesh of ranks.

    mpirun -n 4 shale run examples/heat.py [OUTPUT.npy] [--size N] [--steps T]

The plate starts as two sine modes. Each decays at a known rate, which checks the answer.
"""

import argparse
import math
import sys
import time

import shale
import shale.numpy as np

MODES = [(1, 1, 1.0), (3, 2, 0.5)]  # half waves along each side, and amplitude
DIFFUSION = 0.2  # the time step over the spacing squared; stable up to 0.25


def exact(size, when):
    x = np.linspace(0.0, math.pi, size)
    return sum(
        amplitude
        * math.exp(-(math.pi**2) * (m * m + n * n) * when)
        * np.sin(m * x[:, None])
        * np.sin(n * x[None, :])
        for m, n, amplitude in MODES
    )


def step(u):
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    u[1:-1, 1:-1] = (1 - 4 * DIFFUSION) * u[1:-1, 1:-1] + DIFFUSION * around


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", nargs="?", default="heat.npy")
    parser.add_argument("--size", type=int, default=1024, help="points along each side")
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args()
    if args.size < 16 or args.steps < 2:
        parser.error("the plate needs at least 16 points a side and 2 steps")

    shale.set_mesh("x=*, y=*")
    u = shale.shard(exact(args.size, 0.0), "x, y")
    print(f"A {args.size} x {args.size} plate on the mesh {shale.mesh()}:\n\n{shale.draw(u)}")

    step(u)
    print(f"The plan of one step:\n\n{shale.explain(u)}")
    shale.eval(u)

    began = time.perf_counter()
    for _ in range(args.steps - 1):
        step(u)
    shale.eval(u)
    seconds = time.perf_counter() - began
    rate = (args.size - 2) ** 2 * (args.steps - 1) / seconds
    print(f"{args.steps} steps in {seconds:.2f} s: {rate / 1e6:,.0f} million points a second")

    # The scheme's error is of second order in the spacing, and in proportion to the change.
    spacing = 1 / (args.size - 1)
    want = exact(args.size, args.steps * DIFFUSION * spacing**2)
    change = float(np.max(np.abs(want - exact(args.size, 0.0))))
    error = float(np.max(np.abs(u - want)))
    good = error < 20 * spacing**2 * change
    print(f"The plate changed by {change:.3g}, and is {error:.1e} from the analytic solution:")
    print("as close as the grid allows" if good else "TOO FAR")

    np.save(args.output, u)
    print(f"Wrote {args.output}")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
