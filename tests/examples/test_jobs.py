"""The cavity, k-means and transformer examples, as a user runs them."""

import re

import numpy
import pytest
from jobs import SOURCE, shale


def example(name, *arguments, flags=(), **options):
    return shale("run", *flags, SOURCE / "examples" / name, *arguments, **options)


def test_the_cavity_has_the_benchmarks_vortex_on_any_ranks():
    alone = example("cavity.py", "--size", 25).stdout
    split = example("cavity.py", "--size", 25, flags=["--split-threshold", 0], ranks=2).stdout
    assert float(re.search(r"strength (\S+),", alone)[1]) == pytest.approx(-0.1034, abs=0.007)
    assert split == alone


def test_kmeans_finds_the_centres_that_it_planted(tmp_path):
    arguments = "points.npy", "--make", 40001, "--labels", "labels.npy"
    example("kmeans.py", *arguments, flags=["--strict"], ranks=3, cwd=tmp_path)
    labels = numpy.load(tmp_path / "labels.npy")
    assert sorted(labels[:8]) == list(range(8))
    assert (labels == numpy.resize(labels[:8], 40001)).all()


def test_kmeans_ends_where_each_point_is_nearest_its_own_mean(tmp_path):
    points = numpy.random.default_rng(1).integers(0, 1000, (30011, 2))
    numpy.save(tmp_path / "points.npy", points * [3, 1])
    arguments = "points.npy", "--clusters", 3, "--labels", "labels.npy"
    example("kmeans.py", *arguments, ranks=2, cwd=tmp_path)
    points, labels = points * [3, 1], numpy.load(tmp_path / "labels.npy")
    means = numpy.array([points[labels == k].mean(axis=0) for k in range(3)])
    assert (numpy.linalg.norm(points[:, None] - means, axis=2).argmin(axis=1) == labels).all()
