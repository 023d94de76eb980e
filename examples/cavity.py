"""Flow in a square cavity whose lid slides, at Reynolds number 100.

    mpirun -n 4 shale run examples/cavity.py [--size N]

It steps the vorticity and relaxes the stream function until the flow is steady. Then it checks
the main vortex against the benchmark of Ghia, Ghia and Shin (1982).
"""

import argparse
import sys

import shale.numpy as np

VISCOSITY = 1 / 100
VORTEX = (-0.1034, 0.6172, 0.7344)  # the least value of the stream function, and its x and y
INNER = np.s_[1:-1, 1:-1]


def around(a):
    return a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]


def step(stream, vorticity, h, dt):
    """Rows are y and columns are x. The lid is the last row, and moves along x at speed 1."""
    stream[INNER] = (around(stream) + h * h * vorticity[INNER]) / 4

    vorticity[0] = -2 / h**2 * stream[1]
    vorticity[-1] = -2 / h**2 * stream[-2] - 2 / h
    vorticity[:, 0] = -2 / h**2 * stream[:, 1]
    vorticity[:, -1] = -2 / h**2 * stream[:, -2]

    u = (stream[2:, 1:-1] - stream[:-2, 1:-1]) / (2 * h)
    v = (stream[1:-1, :-2] - stream[1:-1, 2:]) / (2 * h)
    along_x = (vorticity[1:-1, 2:] - vorticity[1:-1, :-2]) / (2 * h)
    along_y = (vorticity[2:, 1:-1] - vorticity[:-2, 1:-1]) / (2 * h)
    diffusion = VISCOSITY / h**2 * (around(vorticity) - 4 * vorticity[INNER])
    vorticity[INNER] += dt * (diffusion - u * along_x - v * along_y)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=193, help="points along each side")
    size = parser.parse_args().size
    if size < 25:
        parser.error("the grid needs at least 25 points a side")

    h = 1 / (size - 1)
    dt = min(0.1 * h * h / VISCOSITY, VISCOSITY)
    stream, vorticity = np.zeros((size, size)), np.zeros((size, size))
    time, change = 0, np.inf
    while change > 1e-4:
        before = stream.copy()
        for _ in range(round(1 / dt)):
            step(stream, vorticity, h, dt)
        time, change = time + 1, float(np.abs(stream - before).max())
        print(f"t = {time:2}: the stream function changed by {change:.1e}")

    row, column = divmod(int(stream.argmin()), size)
    strength, x, y = float(stream.min()), column * h, row * h
    print(f"The vortex has strength {strength:.4f}, at ({x:.3f}, {y:.3f})")
    print(f"The benchmark's has     {VORTEX[0]:.4f}, at ({VORTEX[1]:.3f}, {VORTEX[2]:.3f})")

    # The scheme is of second order, and the benchmark has a grid of its own.
    good = abs(strength - VORTEX[0]) < 5e-4 + 4 * h * h
    good &= max(abs(x - VORTEX[1]), abs(y - VORTEX[2])) < h + 1 / 128
    print("as close as the grid allows" if good else "TOO FAR")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
