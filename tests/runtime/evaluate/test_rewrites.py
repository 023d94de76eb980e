"""Folding work into a product changes last bits at most."""

# Ranks: 1 3

import numpy
import pytest
import shale
import shale.numpy as np

shale.set_option("immediate-limit", 0)

WHOLE = numpy.random.default_rng(0).integers(-9, 9, (3, 300, 300)) * 1.0


def run(statement, **hosts):
    arrays = {name: np.asarray(host) for name, host in hosts.items()}
    shale.eval(*arrays.values())
    before = shale.stats()["gemm_calls"]
    got = numpy.asarray(eval(statement, {}, arrays))
    with numpy.errstate(all="ignore"):
        return got, eval(statement, {}, hosts), shale.stats()["gemm_calls"] - before


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(
    "statement",
    [
        "(tiny * up).T @ (tiny * up)",
        "(huge * down) @ huge",
        "huge @ -(down * huge.T)",
        "up * (up * (tiny * down * down)) @ tiny",
        "(down * huge * down) @ (up * tiny.T * up)",
        "(plain @ plain) * down * down * up * up + plain",
        "(tiny @ plain) * up * up",
    ],
)
def test_no_scale_is_moved_to_where_it_overflows(dtype, statement):
    up = 2.0 ** (numpy.finfo(dtype).maxexp // 2 + 2)
    plain = (WHOLE[0, :70, :70] * (1 + 1j if dtype[0] == "c" else 1)).astype(dtype)
    statement = statement.replace("up", repr(up)).replace("down", repr(1 / up))
    got, want, calls = run(statement, plain=plain, tiny=plain / up, huge=plain * up)
    assert numpy.isfinite(want).all() and calls > 0
    numpy.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    "statement",
    [
        "0.1 * (a @ b - c)",
        "-(c - a @ b) * 0.3",
        "(a @ b + 1e300) - 1e300",
        "(a @ b + 1e17 * c) - 1e17 * c",
        "c - -(a @ b)",
        "-(-(a @ b) * 2.0 - c)",
        "-(c - 4.0 * (a @ -b))",
    ],
)
def test_sums_keep_their_grouping_and_signs(statement):
    a, b, _ = WHOLE
    got, want, _ = run(statement, a=a, b=b, c=a @ b)
    numpy.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("shape", [(1500, 700, 3), (3, 700, 1500), (5, 70_000, 4), (700, 300, 600)])
@pytest.mark.parametrize(
    "statement", ["2.0 * a @ b", "a[::-1] @ (b * 4.0)", "(b.T * 2.0) @ (a.T * 0.5)"]
)
def test_large_operands_are_scaled_a_block_at_a_time(shape, statement):
    m, k, n = shape
    rng = numpy.random.default_rng(1)
    got, want, _ = run(
        statement, a=rng.integers(-4, 5, (m, k)) * 1.0, b=rng.integers(-4, 5, (k, n)) * 1.0
    )
    numpy.testing.assert_array_equal(got, want)
