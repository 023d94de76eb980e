"""What netCDF-4 variables mean, against the netCDF4 package."""

# Ranks: 3

import numpy
import pytest
import shale
from every_spec import assert_same, numbers
from shared_folder import folder, once  # noqa: F401

# ruff: noqa: F811

netcdf = pytest.importorskip("netCDF4")
shale.set_mesh("x=*, y=*")
shale.set_option("split-threshold", 0)


def write(path, fill, **options):
    def work():
        with netcdf.Dataset(path, "w", **options) as file:
            file.createDimension("time", None)
            file.createDimension("site", 7)
            fill(file)

    once(work)
    return path


def assert_as_netcdf4(path, name, dtype):
    with netcdf.Dataset(path) as file:
        want = file[name][...].astype(dtype)
        file.set_auto_maskandscale(False)
        stored = file[name][...]
    want = want.filled(numpy.nan) if numpy.ma.is_masked(want) else numpy.asarray(want)
    assert_same(shale.load_hdf5(path, name), want)
    assert_same(shale.load_hdf5(path, name, decode=False), stored)
    if want.ndim:
        assert_same(shale.load_hdf5(path, name)[::-2].T, want[::-2].T)


F4 = numpy.float32
CONVENTIONS = {
    "plain": ("i4", {}, "i4"),
    "bytes": ("u1", {}, "u1"),
    "packed": ("i2", {"scale_factor": 0.01, "add_offset": 273.0, "_FillValue": -5}, "f8"),
    "packed in single": ("i2", {"scale_factor": F4(0.5), "add_offset": F4(2)}, "f4"),
    "scaled": ("u1", {"scale_factor": 0.25}, "f8"),
    "shifted": ("f4", {"add_offset": F4(10)}, "f4"),
    "filled": ("f4", {"_FillValue": 3}, "f4"),
    "filled with NaN": ("f8", {"_FillValue": numpy.nan}, "f8"),
    "filled integers": ("i4", {"_FillValue": 3}, "f8"),
    "missing": ("f8", {"missing_value": [2.0, 4.0]}, "f8"),
    "range": ("i2", {"valid_range": numpy.array([0, 9], "i2")}, "f4"),
    "bounds": ("f4", {"valid_min": F4(1), "valid_max": F4(8)}, "f4"),
    "unsigned": ("i1", {"_Unsigned": "true"}, "u1"),
    "unsigned and packed": (
        "i2",
        {"_Unsigned": "true", "scale_factor": 2.0, "_FillValue": -1},
        "f8",
    ),
}


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_packing_and_missing_values(folder, format):
    usable = {
        name: row for name, row in CONVENTIONS.items() if format == "NETCDF4" or row[0][0] != "u"
    }

    def fill(file):
        for name, (code, attributes, _) in usable.items():
            others = {key: value for key, value in attributes.items() if key != "_FillValue"}
            options = {"zlib": True, "fill_value": attributes.get("_FillValue")}
            variable = file.createVariable(name, code, ("time", "site"), **options)
            variable.setncatts(others)
            variable.set_auto_maskandscale(False)
            variable[:] = numpy.arange(-7, 28).reshape(5, 7).astype(code)

    path = write(folder / "a.nc", fill, format=format)
    for name, (_, _, dtype) in usable.items():
        assert_as_netcdf4(path, name, dtype)


def test_records_and_elements_that_were_never_written(folder):
    def fill(file):
        file.createVariable("long", "f4", ("time", "site"))[:] = numbers(9, 7)
        file.createVariable("time", "f8", ("time",))[:2] = [1, 2]
        file.createVariable("short", "f4", ("time", "site"))[:4, :3] = 1
        file.createVariable("none", "f8", ("time",))
        file.createVariable("fixed", "f8", ("site",))[2] = 1
        file.createVariable("scalar", "f8")
        packed = file.createGroup("inner").createVariable("packed", "i2", ("time", "site"))
        packed.scale_factor = 0.5
        packed[:3] = numbers(3, 7)

    path = write(folder / "a.nc", fill)
    for name in "long", "short":
        assert_as_netcdf4(path, name, "f4")
    for name in "time", "none", "fixed", "scalar", "inner/packed":
        assert_as_netcdf4(path, name, "f8")
    assert shale.load_hdf5(path, "none").shape == (9,)


def test_dimensions_are_not_variables(folder):
    def fill(file):
        file.createDimension("depth", 5)
        file.createVariable("depth", "f8", ("site",))[:] = numbers(7)

    path = write(folder / "a.nc", fill)
    assert_as_netcdf4(path, "depth", "f8")
    for name in "site", "time":
        with pytest.raises(ValueError, match=f"'{name}' is a netCDF dimension"):
            shale.load_hdf5(path, name)


def test_refusals_name_the_cause(folder):
    def fill(file):
        file.createVariable("counts", "i8", ("site",))[:6] = 2**62 + 1
        file.createVariable("odd", "i2", ("site",)).scale_factor = "0.1"
        file.createVariable("site", "f4", ("site", "time"))

    path = write(folder / "a.nc", fill)
    assert shale.load_hdf5(path, "counts")[:3].tolist() == [2**62 + 1] * 3
    with pytest.raises(ValueError, match="missing values, which int64 cannot show"):
        shale.eval(shale.load_hdf5(path, "counts"))
    with pytest.raises(ValueError, match="scale_factor that is not one number"):
        shale.load_hdf5(path, "odd")
    with pytest.raises(ValueError, match="a dimension whose length cannot be read"):
        shale.load_hdf5(path, "site")
    classic = write(folder / "b.nc", lambda file: None, format="NETCDF3_CLASSIC")
    with pytest.raises(ValueError, match="classic netCDF"):
        shale.load_hdf5(classic, "site")
