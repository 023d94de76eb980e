"""An array of over 2^31 elements is reduced, resharded, saved and loaded: `make test-huge`.

It takes 2 GiB in the working directory, and about 7 GiB of memory.
"""

import os

import numpy
import shale
import shale.numpy as np

ROWS, COLUMNS, PERIOD = 46_349, 46_351, 251
COUNT, PATH = ROWS * COLUMNS, "huge.npy"


def pattern():
    """Each element is its flat index, modulo a prime."""
    index = np.arange(ROWS)[:, None] * COLUMNS + np.arange(COLUMNS)
    return (index % PERIOD).astype(np.uint8)


def check(a):
    shale.eval(a)
    cycles, rest = divmod(COUNT, PERIOD)
    assert int(a.sum()) == cycles * sum(range(PERIOD)) + sum(range(rest))
    assert int(np.count_nonzero(a != pattern())) == 0


assert COUNT > 2**31
shale.set_mesh("x=*")
a = shale.shard(pattern(), "x, -")
check(a)
a = shale.shard(a, "-, x")
check(a)
np.save(PATH, a)
del a

stored = numpy.load(PATH, mmap_mode="r").reshape(-1)
for start in 0, 2**30 - 50, 2**31 - 50, COUNT - 100:
    assert stored[start : start + 100].tolist() == [i % PERIOD for i in range(start, start + 100)]
check(np.load(PATH, spec="x, -"))

# Replicated, so that one rank's block passes 2^31 too.
line = np.fromfile(PATH, np.uint8, offset=os.path.getsize(PATH) - COUNT, spec="-")
line[-2] = 255
assert int(line.argmax()) == COUNT - 2
shale.barrier()
if shale.rank() == 0:
    os.remove(PATH)
print(f"{COUNT} elements on {shale.size()} ranks: passed")
