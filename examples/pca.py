"""Principal components of a .npy file of samples by features, which no rank ever holds whole.

    mpirun -n 4 shale run examples/pca.py [samples.npy] [--scores scores.npy]

A file that does not exist is first filled with samples that have three planted components.
"""

import argparse
import sys

import shale
import shale.numpy as np

PLANTED = [9.0, 4.0, 2.0]  # standard deviations, over noise of 0.1


def plant(path: str, samples: int, features: int) -> None:
    random = np.random.default_rng(0)
    directions = np.linalg.qr(random.standard_normal((features, len(PLANTED)))).Q
    signal = random.standard_normal((samples, len(PLANTED))) * np.asarray(PLANTED)
    np.save(path, 5 + signal @ directions.T + 0.1 * random.standard_normal((samples, features)))
    print(f"wrote {path}, with planted deviations {PLANTED}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Principal component analysis.")
    parser.add_argument("path", nargs="?", default="samples.npy")
    parser.add_argument("--components", type=int, default=3)
    parser.add_argument("--samples", type=int, default=500_000, help="for a new file")
    parser.add_argument("--scores", help="where to save each sample's coordinates")
    options = parser.parse_args()

    try:
        x = np.load(options.path)
    except FileNotFoundError:
        plant(options.path, options.samples, 48)
        x = np.load(options.path)
    x = x - x.mean(axis=0, dtype=np.float64)

    # The R of a tall matrix has its singular values and right vectors, and is small.
    _, singular, axes = np.linalg.svd(np.linalg.qr(x, "r"), full_matrices=False)
    variances = singular**2 / (len(x) - 1)
    scores = x @ axes[: options.components].T
    shale.eval(variances, scores)
    print(f"{x.shape[0]} samples of {x.shape[1]} features, on {shale.size()} ranks")
    for i, variance in enumerate(variances[: options.components].tolist(), 1):
        share = variance / float(variances.sum())
        print(f"component {i}: deviation {variance**0.5:.3f}, {share:.1%} of the variance")
    if options.scores:
        np.save(options.scores, scores)

    # By another route: the scores must be uncorrelated, with the covariance's top eigenvalues.
    expected = np.linalg.eigvalsh(x.T @ x / (len(x) - 1))[::-1][: options.components]
    error = float(np.abs(np.cov(scores.T) - np.diag(expected)).max() / expected[0])
    print(f"relative error against the covariance's eigenvalues: {error:.1e}")
    sys.exit(0 if error < 1e-9 else 1)


if __name__ == "__main__":
    main()
