"""Ordinary programs that must be right under default settings. test_defaults.py gives each a job.

A case passes by returning. It runs on 3 ranks, in an empty folder. It imports what it alone
needs, since that is most of a job's time.
"""

import functools
import multiprocessing
import os
import resource
import sys

import numpy
import pytest
import shale
import shale.checkpoint
import shale.numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def on_rank_0(work):
    if shale.rank() == 0:
        work()
    shale.barrier()


def right_or_refused(call, want, *refusals):
    try:
        got = numpy.asarray(call())
    except refusals:
        return
    assert got.shape == numpy.shape(want), f"shape {got.shape}"
    assert_allclose(got, want)


def resident_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


# ---- Ranks that differ without the script meaning them to ----


def case_seed_differs_by_rank():
    with pytest.raises(shale.DivergenceError):
        float((np.ones((300_000, 8)) @ np.random.default_rng(shale.rank()).random(8)).max())


def case_host_data_differs_by_rank():
    with pytest.raises(shale.DivergenceError):
        float(np.asarray(numpy.full(300_000, float(shale.rank()))).mean())


def case_loop_over_a_set():
    level = {name: float(i) for i, name in enumerate("abcdefgh")}
    means = {name: float(np.array([level[name]] * 30_000).mean()) for name in set(level)}
    assert means == level


def case_library_shuffles_with_no_seed():
    assert np.unique(np.arange(300_000)[numpy.random.permutation(300_000)]).size == 300_000


def case_every_rank_appends_to_a_log():
    for step in range(3):
        with open("run.log", "a") as log:
            log.write(f"{step} {float(np.ones(4).sum())}\n")
    float(np.ones(300_000).sum())
    with open("run.log") as log:
        assert log.read() == "0 4.0\n1 4.0\n2 4.0\n"


def case_ranks_leave_a_compiled_loop_at_different_times():
    @shale.compile
    def step(x):
        x[1:-1] = 0.5 * (x[2:] + x[:-2])

    x = np.ones(300_000)
    with pytest.raises(shale.DivergenceError):
        for _ in range(20 + shale.rank()):
            step(x)
        float(x.sum())


# ---- NumPy's relatives ----


def case_masked_array():
    readings = numpy.ma.masked_equal([1.0, 2, -999], -999)
    assert float(np.mean(readings)) == 1.5
    right_or_refused(lambda: (np.ones(3) * readings).sum(), 3.0, TypeError)


def case_labelled_array():
    import xarray

    a = xarray.DataArray([[1.0, 2], [3, 4]], dims=("x", "y"))
    assert_array_equal(np.sqrt(a * a) + a.T, [[2, 4], [6, 8]])


# ---- Rewrites and precision ----


def case_scale_before_a_product():
    x = np.asarray(numpy.full((1000, 8), 1e-21, "f4"))
    z = x * 1e21
    assert_allclose(z.T @ z, 1000, rtol=1e-4)


def case_exact_residual():
    k = numpy.random.default_rng(0).integers(0, 9, (300, 300)) * 1.0
    a, c = np.asarray(k), np.asarray(k @ k)
    assert_array_equal(0.1 * (a @ a - c), 0)


def case_complex_product_keeps_its_bits():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=500_000) + 1j * rng.normal(size=500_000) for _ in range(2))
    shale.eval(a, b)
    first = numpy.asarray(a * b)
    for _ in range(60):
        shale.eval(a * b)
    assert_array_equal(a * b, first)


def case_line_fit_in_single_precision():
    t = np.linspace(0, 100, 100_000, dtype="float32")
    assert_allclose(
        np.linalg.lstsq(np.stack([t, np.ones_like(t)], 1), 2 * t + 5)[0], [2, 5], rtol=1e-3
    )


def case_singular_matrix_raises_inside_try():
    for n in 2, 400:
        with pytest.raises(np.linalg.LinAlgError):
            np.linalg.inv(np.zeros((n, n)))


def case_errstate_raises():
    with pytest.raises(FloatingPointError), np.errstate(divide="raise"):
        1 / np.arange(300_000.0)


# ---- @shale.compile changes the meaning ----


def case_compiled_random_walk():
    @shale.compile
    def step(x, rng):
        x += rng.normal(size=x.shape)

    x, rng = np.zeros(100_000), np.random.default_rng(0)
    for _ in range(100):
        step(x, rng)
    assert 95 < float(x.var()) < 105


def case_compiled_function_sees_a_new_time_step():
    dt = 1.0
    advance = shale.compile(lambda x: x * dt)
    advance(np.ones(3))
    dt = 2.0
    assert_array_equal(advance(np.ones(3)), 2)


def case_compiled_function_keeps_types():
    x, scale = np.ones(3, "f4"), shale.compile(lambda x, s: x * (s * s))
    assert (scale(x, 0.1).dtype, scale(x, numpy.float64(0.1)).dtype) == ("f4", "f8")


def case_compiled_method_updates_a_host_array():
    class Model:
        @shale.compile
        def bump(self, x):
            x += 1

    host = numpy.zeros(3)
    Model().bump(host)
    assert_array_equal(host, 1)


# ---- Files ----


def case_hdf5_file_is_rewritten():
    import h5py

    def write(value):
        with h5py.File("u.h5", "w") as f:
            f["u"] = numpy.full(1000, value)

    for value in 1.0, 2.0:
        on_rank_0(functools.partial(write, value))
        u = shale.load_hdf5("u.h5", "u")
        assert float(u[:10].mean()) == value


def case_hdf5_chunks_never_written():
    import h5py

    def write():
        with h5py.File("d.h5", "w") as f:
            f.create_dataset("d", (300, 200), "f8", chunks=(10, 10), fill_time="never")[
                :10, :10
            ] = 1

    on_rank_0(write)
    shale.eval(np.full((300, 200), 55.0) + np.arange(200))
    assert float(shale.load_hdf5("d.h5", "d").sum()) == 100


def case_netcdf_variables():
    import netCDF4

    def write():
        with netCDF4.Dataset("sea.nc", "w") as f:
            f.createDimension("site", 4)
            f.createDimension("depth", 5)
            f.createVariable("depth", "f8", ("site",))[:] = [11, 12, 13, 14]
            heat = f.createVariable("heat", "i2", ("site",), fill_value=-32767)
            heat.scale_factor, heat.add_offset = 0.01, 273.0
            heat[:] = numpy.ma.array([280.0, 281, 282, 273], mask=[0, 0, 0, 1])

    on_rank_0(write)
    right_or_refused(lambda: shale.load_hdf5("sea.nc", "depth"), [11, 12, 13, 14], ValueError)
    right_or_refused(
        lambda: shale.load_hdf5("sea.nc", "heat"), [280, 281, 282, numpy.nan], ValueError
    )


def case_checkpoint_resumes_a_random_stream():
    rng = np.random.default_rng(0)
    rng.random(5)
    shale.checkpoint.save("state", count=2**100 + 1, rng=rng)
    state = shale.checkpoint.load("state")
    assert state["count"] == 2**100 + 1
    assert_array_equal(state["rng"].random(5), rng.random(5))


# ---- Jobs that die or hang ----


def case_compiler_that_fails():
    shale.set_option("cache-dir", os.path.abspath("kernels"))
    shale.set_option("cc", "/bin/false")
    x = np.arange(1e6)
    for _ in range(40):
        x = np.sin(x) + 1
        float(x.sum())


def square(v):
    return v * v


def case_process_pool():
    float(np.ones(3).sum())
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(square, [1, 2]) == [1, 4]


# ---- Memory and traffic that outgrow the job ----


def case_transposing_a_reshaped_array():
    flat = np.random.default_rng(0).random(3000 * 3000)
    shale.eval(flat)
    before, m = shale.stats()["bytes_sent"], flat.reshape(3000, 3000)
    shale.eval(m + m.T)
    assert shale.stats()["bytes_sent"] - before < flat.nbytes / 2


def case_few_samples_of_many():
    assert len(set(np.random.default_rng(0).choice(2**32, 10, replace=False).tolist())) == 10


def case_summaries_of_frames_fit_in_memory():
    shale.set_option("memory-limit", "60M")
    means = [np.asarray(numpy.full(2_000_000, float(i))).mean() for i in range(40)]
    assert float(sum(means)) == 780


def case_history_of_scalars():
    u, history, before = np.ones((160, 160)), [], resident_mib()
    for _ in range(50_000):
        u = u * 0.5 + 1
        history.append(u.sum())
    assert resident_mib() - before < 40


if __name__ == "__main__":
    globals()[sys.argv[1]]()
