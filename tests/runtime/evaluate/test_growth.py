"""Memory and traffic grow no faster than the job."""

# Ranks: 1 3 2x3

import os

import numpy
import pytest
import shale
import shale.numpy as np
from against_numpy import options_set

RANKS = shale.size()
ALL = "*".join(entry.split("=")[0].strip() for entry in shale.mesh().split(","))


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize(
    "expression",
    [
        "flat.reshape(420, 420) + flat.reshape(420, 420).T",
        "shard(flat.reshape(420, 420), 1)",
        "shard(flat.reshape(2, -1), 1)",
        "shard(flat.reshape(60, 49, 60).transpose(2, 1, 0), 0)",
        "shard(flat.reshape(2, 210, 420).transpose(0, 2, 1), 1)",
        "shard(flat.reshape(420, 420)[::-1, ::2].T, 0)",
        "shard(windows(flat, 9000)[::4000], 0)",
    ],
)
def test_a_reshaped_array_moves_about_once(expression):
    host = numpy.arange(420.0 * 420)
    flat = shale.shard(np.asarray(host), ALL)
    shale.eval(flat)

    def run(xp, flat, shard):
        windows = xp.lib.stride_tricks.sliding_window_view
        return eval(expression, {"flat": flat, "shard": shard, "windows": windows})

    want = run(numpy, host, lambda a, axis: a)
    with options_set(panel_bytes=4096):
        before = shale.stats()["bytes_sent"]
        result = run(np, flat, lambda a, axis: shale.shard(a, "-, " * axis + ALL))
        shale.eval(result)
        sent = shale.stats()["bytes_sent"] - before
    assert sent <= 2.2 * max(host.nbytes, want.nbytes) / RANKS
    numpy.testing.assert_array_equal(result, want)


def limit_with_room(extra):
    return int(shale.scatter(numpy.array(shale.stats()["live_bytes"]))) + int(extra)


@pytest.mark.parametrize("count", [3_000, 200_000])
@pytest.mark.parametrize("summary", [np.mean, lambda frame: frame[:2] * 2])
def test_pending_work_lets_go_of_host_frames(count, summary):
    frames = (numpy.full(count, float(i)) for i in range(40))
    share = 8 * count / (RANKS if count > 20_000 else 1)
    with options_set(memory_limit=limit_with_room(4 * share + 4096)):
        summaries = [summary(np.asarray(frame)) for frame in frames]
        assert float(sum(summaries).min()) == float(summary(np.full(2, 780.0)).min())


def test_a_frame_that_does_not_fit_is_refused_at_the_call():
    with options_set(memory_limit=limit_with_room(100_000)):
        with pytest.raises(MemoryError, match="within its limit"):
            np.asarray(numpy.ones(20_000 * RANKS))
        assert float(np.ones(5).sum()) == 5


@pytest.mark.parametrize("keep", [np.sum, lambda u: u.sum(axis=0)])
@options_set(immediate_limit=0)
def test_a_planned_history_takes_little_and_reads_back(keep):
    check_history(keep)


def test_a_history_made_at_once_takes_little_and_reads_back():
    check_history(lambda u: u.sum(axis=0))


def check_history(keep):
    u, history, count = np.zeros((5, 3)), [], 20_000
    resident = []
    for _ in range(2):
        for _ in range(count):
            u = u + 1
            history.append(keep(u))
        resident.append(resident_bytes())
    assert resident[1] - resident[0] < 700 * count
    unit = numpy.asarray(keep(np.ones((5, 3))))
    if shale.rank() == 0:  # as a garbage collector may
        history[1500] = None
    for step in range(3, 2 * count, 997):
        numpy.testing.assert_array_equal(history[step] + history[step + 1], (2 * step + 3) * unit)
    live = shale.stats()["live_bytes"]
    history.clear()
    assert live - shale.stats()["live_bytes"] >= (2 * count - 1) * unit.nbytes
