"""Views, and arrays assembled from others."""

# Ranks: 1x1 1x3 2x3

import itertools

import numpy
import pytest
import shale
import shale.numpy as np
from every_spec import assert_same, assigned, compare, numbers, refused_alike

CUBE = numbers(3, 4, 5)
MATRIX = numbers(4, 5)
VECTOR = numbers(5)


def strided(np, a, shape, steps):
    return np.lib.stride_tricks.as_strided(a, shape, [step * a.itemsize for step in steps])


def windows(np, *arguments):
    return np.lib.stride_tricks.sliding_window_view(*arguments)


def filled(np, a, value):
    np.fill_diagonal(a, value)
    return a


def test_subscripts():
    keys = numpy.s_[1, -1, ::-2], numpy.s_[None, ..., 2:2], numpy.s_[..., None, -1], (2, 3, 4), ()
    compare(lambda np, a: [a[key] for key in keys], CUBE)
    compare(lambda np, a: [assigned(a.copy(), key, -1) for key in keys], CUBE)
    compare(lambda np, a: (a[-(10**30) : 10**30 : 10**30], a[10**30 :: -(10**30)]), VECTOR)


def test_the_parts_of_complex_numbers_are_views():
    def program(np, z):
        real, imaginary, corner = z.real, z.T.imag, z[1:, ::-2].real
        real[0] = 7
        imaginary[1:] *= corner[0, 0]
        corner -= z.imag[:3, :3]
        z[-1] += 1j
        z.reshape(-1).imag[::3] = -1
        z.real.reshape(2, 10)[1] += 2
        kept = (z * 2).imag
        kept[0] = 5
        return z, real, imaginary, corner, kept, np.array(real.strides + imaginary.strides)

    compare(program, MATRIX + 1j * MATRIX[::-1])
    refused_alike(lambda np, z: assigned(np.broadcast_to(z, (2, 5)).real, 0, 1), VECTOR * 1j)


def test_axes():
    def program(np, a):
        return (
            a.T, a.transpose(1, -1, 0), a.swapaxes(0, 1), np.moveaxis(a, (0, 1), (2, 0)), a.mT,
            np.expand_dims(a, (0, -2)).squeeze(0), a[:1, :, 4:].squeeze(), np.flip(a, (0, 2)),
            np.flip(a), a.T.ravel(), a.flatten(), np.atleast_3d(a[0]), np.atleast_3d(a[0, 0]),
            np.broadcast_to(a[:, :1], (2, 3, 2, 5)),
        )  # fmt: skip

    compare(program, CUBE, limit=5)


def test_diagonals_and_windows():
    compare(lambda np, a: [a.diagonal(k) for k in (-9, -2, 0, 3, 5)], MATRIX)
    compare(lambda np, a: (a.diagonal(1, 2, 0), windows(np, a, (2, 2), (2, 2))), CUBE, limit=5)
    compare(lambda np, a: (windows(np, a, (2, 3)), windows(np, a, 0, 1)), MATRIX)
    compare(lambda np, a: [filled(np, a.copy(), v) for v in (7, [1, 2, 3], VECTOR[:4])], MATRIX)

    def program(np, a):
        return (
            strided(np, a, (3, 4, 2, 2), (5, 1, 5, 1)),
            strided(np, a, (6, 4), (3, 1)),
            strided(np, a, (4, 2), (6, 0)),
            strided(np, a.T, (7,), (3,)),
            strided(np, a[1:, ::2], (2, 2), (7, 2)),
        )

    compare(program, MATRIX)


def test_strides_may_not_leave_the_array():
    a = np.asarray(MATRIX)
    for source, shape, steps in (a, (21,), (1,)), (a, (2,), (-1,)), (a[:, ::2], (2,), (1,)):
        with pytest.raises(ValueError, match="outside"):
            strided(np, source, shape, steps)


def test_views_write_through_and_copies_do_not():
    def program(np, a):
        element, flat, raveled, column = a[1, 1], a.flatten(), a.ravel(), a[:, 0].ravel()
        np.flip(a, 0).T[1] += 1000
        np.split(a, [2], axis=1)[1][...] *= 2
        a[a[:, 0].argmax()][0] = -5
        return a, element, flat, raveled, column

    compare(program, MATRIX)


def test_joining():
    def program(np, a, b, v):
        return (
            np.concatenate([a, b, a[:0]]), np.concatenate([a, v], None), np.stack([a, a * 2], -1),
            np.hstack([v, v[0]]), np.hstack([a, a]), np.vstack([v, b]), np.dstack([v, v]),
            np.column_stack([v, a.T]), *np.array_split(a, 3, 1), *np.split(a, [3, 1, 9]),
        )  # fmt: skip

    compare(program, MATRIX.astype("int8"), numbers(2, 5, dtype="float32"), VECTOR)


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_pad(mode):
    compare(lambda np, a: np.pad(a, ((1, 2), (3, 0)), mode), MATRIX)
    compare(lambda np, a: [np.pad(a[:n], (13, 8), mode) for n in (1, 2, 3)], VECTOR, limit=1)


def test_shifts_and_repeats():
    def program(np, a, counts):
        return (
            np.pad(a, 1, constant_values=((1, 2), (3, 4))), np.roll(a, 27), np.roll(a, -1, 0),
            np.roll(a, (1, 2, 4), (0, 1, 1)), np.roll(a[:0], 1, 0), np.tile(a, (2, 1, 3)),
            np.tile(a, 0), a.repeat(2), a.repeat(3, 0), a.repeat(counts, 1), a.repeat([2], 0),
        )  # fmt: skip

    compare(program, MATRIX, numpy.array([2, 0, 0, 3, 1]))


@pytest.mark.parametrize(
    "program",
    [
        lambda np, a: a[4],
        lambda np, a: a[0, 0, 0],
        lambda np, a: a[..., ...],
        lambda np, a: a[::0],
        lambda np, a: a.transpose(0, 0),
        lambda np, a: a.transpose(0),
        lambda np, a: a.swapaxes(0, 2),
        lambda np, a: a.squeeze(0),
        lambda np, a: np.expand_dims(a, 3),
        lambda np, a: np.broadcast_to(a, (5,)),
        lambda np, a: assigned(np.broadcast_to(a, (4, 5)), 0, 1),
        lambda np, a: assigned(a.diagonal(), [0], 1),
        lambda np, a: a.diagonal(0, 1, -1),
        lambda np, a: windows(np, a, 5, 0),
        lambda np, a: np.concatenate([a, a.T]),
        lambda np, a: np.concatenate([a[0, 0], a[0, 0]]),
        lambda np, a: np.stack([a, a[1:]]),
        lambda np, a: np.split(a, 3),
        lambda np, a: np.pad(a, -1),
        lambda np, a: np.pad(a[:0], 1, "wrap"),
        lambda np, a: np.roll(a, 1, 2),
        lambda np, a: a.repeat(-1),
        lambda np, a: a.repeat([1, 2], 0),
        lambda np, a: a.repeat([1, -1, 1, 1], 0),
    ],
)
def test_errors(program):
    refused_alike(program, MATRIX)


def test_every_slice_reads_and_writes():
    if shale.size() != 3:
        pytest.skip("it runs on 3 ranks")
    host = numpy.arange(10, 17)
    ends = [None, *range(-9, 10)]
    a = shale.shard(np.asarray(host), "y")
    for start, step in itertools.product(ends, [end for end in ends if end != 0]):
        keys = [slice(start, stop, step) for stop in ends]
        for key in keys:
            assert a[key].tolist() == host[key].tolist(), key
            got = assigned(a.copy(), key, -a[key][::-1]).tolist()
            assert got == assigned(host.copy(), key, -host[key][::-1]).tolist(), key
    assert_same(a, host)
