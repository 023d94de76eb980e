"""HDF5 and netCDF-4 files, against h5py and netCDF4."""

# Ranks: 3

import os

import numpy
import pytest
import shale
import shale.numpy as np
from every_spec import assert_same, numbers, specs
from shared_folder import bytes_read, folder, once  # noqa: F401

# ruff: noqa: F811

h5py = pytest.importorskip("h5py")
shale.set_mesh("x=*, y=*")
shale.set_option("split-threshold", 0)


def write(path, name, data, **options):
    def work():
        with h5py.File(path, "w") as file:
            file.create_dataset(name, data=data, **options)

    once(work)
    return path


@pytest.mark.parametrize("code", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())
def test_every_type_both_ways(folder, code):
    a = numbers(5, 7, dtype=code, below=2 if code == "?" else 100)
    a = a * (1 - 2j) if a.dtype.kind == "c" else -a if a.dtype.kind in "if" else a
    for order in "<>":
        assert_same(shale.load_hdf5(write(folder / "a.h5", "a", a.astype(order + code)), "a"), a)
    shale.save_hdf5(folder / "b.h5", a=shale.shard(a, "x, y"))
    with h5py.File(folder / "b.h5") as file:
        numpy.testing.assert_array_equal(file["a"][...], a, strict=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"chunks": (4, 3, 5), "compression": "gzip", "shuffle": True, "fletcher32": True}],
)
def test_specs_and_views(folder, options):
    a = numbers(13, 11, 5, dtype="f4")
    path = write(folder / "a.h5", "fields/a", a, **options)
    for spec in specs(3):
        assert_same(shale.load_hdf5(path, "fields/a", spec=spec), a)
    for view in [
        lambda a: a[2:11:3, 4],
        lambda a: a[::-2, None, :, ::-1].T,
        lambda a: a[1, 2, 3],
        lambda a: a.diagonal(),
    ]:
        assert_same(view(shale.load_hdf5(path, "/fields/a")), view(a))


def test_a_rank_reads_only_its_part_of_a_slice(folder):
    a = numbers(1024, 1024)
    path = write(folder / "a.h5", "a", a)
    read = bytes_read()
    part = shale.shard(shale.load_hdf5(path, "a")[256:512], "x*y")
    shale.eval(part)
    assert bytes_read() - read < part.local.nbytes + (1 << 18)
    assert_same(part, a[256:512])


def test_several_datasets_replace_a_file_that_is_being_read(folder):
    a, path = numbers(400, 500), folder / "a.h5"
    shale.save_hdf5(path, old=a)
    pending = shale.load_hdf5(path, "old")
    datasets = {"größe/a": shale.shard(a, "y, x"), "größe/none": np.ones((0, 3)), "one": 2.5}
    shale.save_hdf5(path, datasets)
    assert_same(pending, a)
    with h5py.File(path) as file:
        assert sorted(file) == ["größe", "one"]
        for name, value in datasets.items():
            assert_same(shale.load_hdf5(path, name), numpy.asarray(value))
            numpy.testing.assert_array_equal(file[name][...], numpy.asarray(value), strict=True)


def test_a_netcdf_variable(folder):
    netcdf = pytest.importorskip("netCDF4")
    a = numbers(6, 9, dtype="f4")

    def work():
        with netcdf.Dataset(folder / "a.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("x", 9)
            file.createVariable("t", "f4", ("time", "x"), zlib=True)[:] = a

    once(work)
    assert_same(shale.load_hdf5(folder / "a.nc", "t", spec="x, y"), a)


def test_refusals_name_the_cause(folder):
    path = folder / "a.h5"
    for data, options, kind, cause in [
        ([b"text"], {}, TypeError, "a string type"),
        (numpy.zeros(2, "i4,f4"), {}, TypeError, "a structured type"),
        (numpy.zeros(999), {"compression": "lzf"}, OSError, "lzf"),
    ]:
        with pytest.raises(kind, match=cause):
            shale.eval(
                shale.load_hdf5(write(folder / f"{len(data)}.h5", "a", data, **options), "a")
            )
    write(path, "a", numpy.zeros(999))
    with pytest.raises(ValueError, match="'b'.*doesn't exist"):
        shale.load_hdf5(path, "b")
    with pytest.raises(ValueError, match="cannot create 'a/b'"):
        shale.save_hdf5(path, {"a": 1, "a/b": 2})
    assert shale.load_hdf5(path, "a").shape == (999,)
    once(os.truncate, path, 3000)
    with pytest.raises(ValueError, match="truncated"):
        shale.load_hdf5(path, "a")
    with pytest.raises(FileNotFoundError):
        shale.load_hdf5(folder / "absent.h5", "a")
