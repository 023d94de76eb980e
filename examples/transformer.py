"""A transformer block with its batch split over `data` and its weights over `model`.

    mpirun -n 6 shale run examples/transformer.py

Only the input and the weights have specs. The planner finds the rest: each rank runs its own
heads and its own hidden units, and the ranks of `model` add up their parts twice. The 14 heads go
on 3 ranks as 4, 5 and 5, with no padding. Plain NumPy runs the same function to check the answer.
"""

import math
import sys

import numpy
import shale
import shale.numpy

BATCH, LENGTH, HEADS, HEAD_WIDTH = 4, 64, 14, 32
WIDTH = HEADS * HEAD_WIDTH
WEIGHTS = {
    "query": ((WIDTH, HEADS, HEAD_WIDTH), "-, model, -"),
    "key": ((WIDTH, HEADS, HEAD_WIDTH), "-, model, -"),
    "value": ((WIDTH, HEADS, HEAD_WIDTH), "-, model, -"),
    "mix": ((HEADS, HEAD_WIDTH, WIDTH), "model, -, -"),
    "up": ((WIDTH, 4 * WIDTH), "-, model"),
    "down": ((4 * WIDTH, WIDTH), "model, -"),
}


def normalize(np, x):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)


def attend(np, x, weights):
    q, k, v = (np.einsum("btw,whd->bhtd", x, weights[name]) for name in ("query", "key", "value"))
    scores = np.where(np.tri(LENGTH, dtype=bool), q @ k.mT / math.sqrt(HEAD_WIDTH), -np.inf)
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    heads = shares / shares.sum(axis=-1, keepdims=True) @ v
    return np.einsum("bhtd,hdw->btw", heads, weights["mix"])


def block(np, x, weights):
    x = x + attend(np, normalize(np, x), weights)
    return x + np.maximum(normalize(np, x) @ weights["up"], 0) @ weights["down"]


def main():
    shale.set_mesh("data=2, model=*" if shale.size() % 2 == 0 else "data=1, model=*")
    generator = shale.numpy.random.default_rng(0)

    def draw(shape, spec, scale):
        return shale.shard(scale * generator.standard_normal(shape, dtype="float32"), spec)

    x = draw((BATCH, LENGTH, WIDTH), "data, -, -", 1.0)
    weights = {name: draw(shape, spec, WIDTH**-0.5) for name, (shape, spec) in WEIGHTS.items()}
    shale.eval(x, weights)

    y = block(shale.numpy, x, weights)
    print(f"The plan on the mesh {shale.mesh()}:\n\n{shale.explain(y)}")
    before = shale.stats()["bytes_sent"]
    shale.eval(y)
    sent = shale.stats()["bytes_sent"] - before
    print(f"Rank 0 sent {sent} bytes; its part of the input has {x.local.nbytes}")

    want = block(numpy, numpy.asarray(x), {name: numpy.asarray(w) for name, w in weights.items()})
    error = abs(numpy.asarray(y) - want).max() / abs(want).max()
    print(f"The result lies as {y.sharding!r}, and is {error:.1e} from NumPy's:")
    print("as close as float32 allows" if error < 1e-5 else "TOO FAR")
    return 0 if error < 1e-5 else 1


if __name__ == "__main__":
    sys.exit(main())
