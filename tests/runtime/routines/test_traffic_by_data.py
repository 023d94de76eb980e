"""Gathers, scatters, scans and sorts leave a large array split, by the counters."""

# Ranks: 7 only

import contextlib

import pytest
import shale
import shale.numpy as np

N = 7 * 2**16
SHARE = N * 8 // 7  # one rank's bytes of a vector of N; the whole is 7 shares
SMALL = SHARE // 20


def placed(a, spec="x"):
    a = shale.shard(a, spec)
    shale.eval(a)
    return a


@contextlib.contextmanager
def within(sent, peak):
    """The peak is that of the whole run, so the cases below go from the smallest to the largest."""
    before = shale.stats()["bytes_sent"]
    yield
    assert shale.stats()["bytes_sent"] - before <= sent
    assert 0 < shale.stats()["peak_bytes"] <= peak


@pytest.fixture(scope="module", autouse=True)
def mesh():
    shale.set_mesh("x=*")
    shale.set_option("split-threshold", "4096")  # the planner replicates smaller results


@pytest.mark.parametrize("shape", [(N,), (N // 64, 64)])
def test_a_gather_moves_only_what_is_asked_for(shape):
    a = placed(np.arange(N).reshape(shape))
    indices = np.arange(shape[0] // 64) * 8191 % shape[0]
    with within(sent=SMALL, peak=1.5 * SHARE):
        got = a[placed(indices)]
        shale.eval(got)
    assert np.all(got.reshape(len(indices), -1)[:, 0] == indices * (N // shape[0]))


def test_a_scatter_works_in_place():
    a, indices = placed(np.zeros(N)), placed(np.arange(N // 64) * 8191 % N)
    with within(sent=SMALL, peak=1.5 * SHARE):
        np.add.at(a, indices, 2.0)
        shale.eval(a)
    assert a.sum() == 2 * len(indices)


def test_columns_are_picked_where_they_lie():
    a = placed(np.arange(N).reshape(-1, 8))
    with within(sent=1000, peak=1.5 * SHARE):
        got = a[:, [5, 2]]
        shale.eval(got)
    assert np.all(got == a[:, 5:1:-3])


def test_a_scan_sends_only_totals():
    a = placed(np.ones(N))
    with within(sent=1000, peak=2.2 * SHARE):
        got = a.cumsum()
        shale.eval(got)
    assert got[-1] == N


def test_counts_travel_in_place_of_the_samples():
    a = placed(np.arange(N) % 16)
    with within(sent=2000, peak=2.2 * SHARE):
        assert np.bincount(a).tolist() == [N // 16] * 16


def test_a_selection_from_one_rank_is_spread_out():
    a = placed(np.arange(N))
    with within(sent=SHARE, peak=2.5 * SHARE):
        got = a[a < N // 7]
        assert got.local.size <= N // 49 + 1
    assert np.all(got == np.arange(N // 7))


def test_top_k_sends_only_candidates():
    a = placed(np.arange(N // 4) * 8191 % (N // 4))
    with within(sent=SMALL * 3, peak=2.5 * SHARE):
        assert np.top_k(a, 3)[0].tolist() == [N // 4 - 1, N // 4 - 2, N // 4 - 3]


@pytest.mark.parametrize("distinct", [1, 2, N])
def test_a_sort_stays_balanced_under_equal_keys(distinct):
    a = placed(np.arange(N) * 8191 % distinct)
    with within(sent=1.2 * SHARE, peak=4.2 * SHARE):
        got = np.sort(a)
        assert got.local.nbytes == SHARE
    assert np.all(got == np.arange(N) // (N // distinct))


def test_indices_that_all_have_one_owner_do_not_swamp_it():
    a = placed(np.arange(N // 8) + 5)
    indices = placed(np.zeros(N // 2, int))
    with within(sent=3.1 * SHARE, peak=4.2 * SHARE):  # the items alone would be 3.5 shares
        got = a[indices]
        shale.eval(got)
    assert np.all(got == 5)


def test_a_sort_without_room_to_work_fails_on_all_ranks():
    a = placed(np.arange(N)[::-1])
    shale.set_option("memory-limit", str(3 * SHARE))
    with pytest.raises(MemoryError):
        shale.eval(np.sort(a))
    shale.set_option("memory-limit", str(30 * SHARE))
    assert np.sort(a)[5] == 5
