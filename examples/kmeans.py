"""k-means on the rows of a .npy file. Each rank reads and keeps only its own rows.

    mpirun -n 4 shale run examples/kmeans.py points.npy --make 1000000
    mpirun -n 4 shale run examples/kmeans.py points.npy [--clusters K] [--labels labels.npy]

With --make it first writes that many points round known centres, which checks the answer.
"""

import argparse
import math
import sys

import shale.numpy as np

FEATURES = 16


def make_points(path, count, clusters):
    """Write points with noise of deviation 1, and return their centres."""
    generator = np.random.default_rng(0)
    centres = generator.uniform(-20, 20, (clusters, FEATURES))
    noise = generator.standard_normal((count, FEATURES))
    np.save(path, centres[np.arange(count) % clusters] + noise)
    return centres


def squared_distances(points, centres):
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)


def spread_out(points, clusters):
    """First centres: each is the point that is furthest from those before it."""
    centres = points[:1]
    while len(centres) < clusters:
        furthest = squared_distances(points, centres).min(axis=1).argmax()
        centres = np.vstack([centres, points[furthest]])
    return centres


def cluster(points, clusters, most_rounds=100):
    centres, labels = spread_out(points, clusters), -1
    for number in range(1, most_rounds + 1):
        before, labels = labels, squared_distances(points, centres).argmin(axis=1)
        moved = int(np.count_nonzero(labels != before))
        print(f"round {number}: {moved} points changed cluster")
        if not moved:
            break
        members = (labels[:, None] == np.arange(clusters)).astype(points.dtype)
        counts = members.sum(axis=0)[:, None]
        centres = np.where(counts > 0, members.T @ points / counts, centres)
    return centres, labels


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("points", help="a .npy file with a row for each point")
    parser.add_argument("--clusters", type=int, default=8)
    parser.add_argument("--labels", help="write each point's cluster to this file")
    parser.add_argument("--make", type=int, metavar="N", help="write N points to the file first")
    args = parser.parse_args()
    if args.clusters < 1 or (args.make is not None and args.make < args.clusters):
        parser.error("there must be at least one cluster, and a point for each")

    truth = make_points(args.points, args.make, args.clusters) if args.make else None
    points = np.load(args.points)
    if points.ndim != 2 or len(points) < args.clusters:
        parser.error(f"{args.points} has shape {points.shape}, not a row for each of many points")

    centres, labels = cluster(points.astype(np.result_type(points, np.float32)), args.clusters)
    print(f"The clusters have {np.bincount(labels, minlength=args.clusters)} points")
    if args.labels:
        np.save(args.labels, labels)
    if truth is None:
        return 0

    error = float(np.sqrt(squared_distances(truth, centres).min(axis=1).max()))
    good = error < 2 * math.sqrt(FEATURES / (args.make // args.clusters))
    print(f"Each true centre is within {error:.2g} of one that was found:")
    print("as close as the noise allows" if good else "TOO FAR")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
