"""The two kinds of custom operation, on a batch of noisy signals.

mpirun -n 4 shale run examples/custom.py
"""

import sys

import numpy
import shale
import shale.numpy as np

# A C expression in a, b and c is compiled into the kernel of its neighbours.
shrink = shale.custom_map("shrink", "a > b ? a - b : a < -b ? a + b : 0")


def smooth(rows):
    """A callback gets NumPy views of this rank's blocks, so any local library can serve."""
    return numpy.array([numpy.convolve(row, [0.25, 0.5, 0.25], "same") for row in rows])


def main():
    signals = np.random.default_rng(1).normal(size=(256, 4096))
    sparse = 2.0 * shrink(signals, 1.0)
    result = shale.custom_blocks(smooth, sparse, whole_axes=1)
    print(shale.explain(result))

    want = np.pad(2.0 * np.sign(signals) * np.maximum(abs(signals) - 1.0, 0.0), ((0, 0), (1, 1)))
    want = 0.25 * want[:, :-2] + 0.5 * want[:, 1:-1] + 0.25 * want[:, 2:]
    error = float(np.max(abs(result - want)))
    print(f"The result is {error:.1e} from that of the built-in operations")
    return 0 if error < 1e-12 else 1


if __name__ == "__main__":
    sys.exit(main())
