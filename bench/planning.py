"""Time the planner on a growing graph: shale plan --ranks 65536 planning.py >/dev/null."""

import sys
import time

import shale
import shale.numpy as np

OPERATIONS_PER_LAYER = 10

for layers in (10, 20, 40, 70):
    x, w = np.ones((1 << 20, 4096 + layers)), np.ones((4096 + layers, 4096 + layers))
    shale.eval(x, w)
    start = time.perf_counter()
    for _ in range(layers):
        x = np.tanh(x @ w)
        x[1:] = 0.5 * (x[1:] + x[:-1])
        x = x / (np.sum(x * x, axis=0) + 1.0)
    shale.eval(x)
    seconds = time.perf_counter() - start
    print(f"{OPERATIONS_PER_LAYER * layers:4} operations: {seconds:.3f} s", file=sys.stderr)
