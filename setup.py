"""pip's way in: runs the autotools build against the site's MPI, and packs what it installs.

CONFIGURE_FLAGS holds further arguments for configure.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent
# libtool records the prefix as a search path, so it must be a place that never holds libraries.
PREFIX = "/nonexistent"


def build_and_stage(work):
    def run(*command, cwd=work):
        subprocess.run(command, cwd=cwd, check=True)

    if not (SOURCE / "configure").exists():
        run("autoreconf", "-i", cwd=SOURCE)
    # The linker reads this from a file, because a `$` would not survive make and libtool.
    (work / "origin").write_text("-rpath $ORIGIN\n")
    run(
        "../configure",
        *(f"--prefix={PREFIX}", f"--libdir={PREFIX}/lib", f"--with-python={sys.executable}"),
        *("--disable-static", "--without-cunit", "--disable-dependency-tracking"),
        f"LDFLAGS=-Wl,@{work / 'origin'} {os.environ.get('LDFLAGS', '')}",
        *shlex.split(os.environ.get("CONFIGURE_FLAGS", "")),
    )
    run("make", f"-j{len(os.sched_getaffinity(0))}")
    run("make", "install", f"DESTDIR={work}")
    return Path(f"{work}{PREFIX}")


class BuildWithAutotools(build_ext):
    def run(self):
        if self.editable_mode or self.inplace:
            sys.exit("Shale has no editable install: put the build tree's python/ on PYTHONPATH")
        package = Path(self.build_lib, "shale")
        shutil.rmtree(package, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="build-", dir=SOURCE) as work:
            prefix = build_and_stage(Path(work))
            staged = prefix / "lib" / "shale" / "python" / "shale"
            shutil.copytree(staged, package, ignore=shutil.ignore_patterns("*.la"))
            shutil.copy(prefix / "bin" / "shale", package / "command")
            for library in prefix.glob("lib/libshale*.so.?"):
                shutil.copy(library, package)


setup(
    version=re.search(r"AC_INIT\(\[Shale\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[1],
    py_modules=["shale_command"],
    package_dir={"": "packaging"},
    ext_modules=[Extension("shale._core", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithAutotools},
    options={"build": {"build_base": "build/wheel"}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
