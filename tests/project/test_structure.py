"""The rules of the source tree: who includes whom, and what the libraries export and call."""

import re

import pytest
from jobs import BUILD, SOURCE, run

LAYERS = ["ops", "sharding", "collectives", "runtime"]
PUBLIC = {
    "libshale": sorted(SOURCE.glob("runtime/include/shale/*.h")),
    "libshale-mlir": [SOURCE / "launcher/mlir/shale-mlir.h"],
}


def includes(folder):
    """Each file under `folder`, with a header that it includes."""
    return [
        (str(path.relative_to(SOURCE)), header)
        for path in sorted((SOURCE / folder).rglob("*.[ch]"))
        for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M)
    ]


def symbols(library, *options):
    path = BUILD / ".libs" / f"{library}.so"
    if not path.with_name("libshale.so").exists():
        pytest.skip("this build has no shared libraries")
    lines = run("nm", "-D", *options, path).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


@pytest.mark.parametrize("folder", [*LAYERS, "launcher"])
def test_includes_run_one_way(folder):
    banned = LAYERS if folder == "launcher" else LAYERS[LAYERS.index(folder) + 1 :] + ["launcher"]
    if folder not in ("runtime", "launcher"):
        banned = [*banned, "shale", "shale.h"]
    found = includes(folder)
    assert found
    assert [pair for pair in found if pair[1].split("/")[0] in [*banned, "..", "tests"]] == []


@pytest.mark.parametrize("folder", ["ops", "sharding"])
def test_planning_knows_no_mpi_or_hwloc(folder):
    assert [pair for pair in includes(folder) if pair[1] in ("mpi.h", "hwloc.h")] == []


def test_one_file_includes_blis():
    assert len([pair for folder in LAYERS for pair in includes(folder) if pair[1] == "blis.h"]) == 1


@pytest.mark.parametrize("library", PUBLIC)
def test_exports_are_the_functions_of_the_headers(library):
    declared = set()
    for header in PUBLIC[library]:
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        declared |= set(re.findall(r"^(?!typedef|static)\w[\w *]*?\b(shale_\w+)\(", code, re.M))
    assert symbols(library, "--defined-only") == declared


@pytest.mark.parametrize("library", PUBLIC)
def test_libraries_leave_the_process_to_their_host(library):
    hosts = {"MPI_Init", "MPI_Init_thread", "MPI_Finalize", "ompi_mpi_comm_world", "exit"}
    hosts |= {"signal", "sigaction", "setenv", "chdir", "system", "popen", "rand", "srand"}
    assert symbols(library, "--undefined-only") & hosts == set()


def test_the_library_has_no_mutable_globals():
    table = run("objdump", "--syms", BUILD / ".libs" / "libcore.a").stdout
    assert " O .rodata" in table
    assert re.findall(r" O \.t?(?:bss|data(?!\.rel\.ro))\S*\s+\w+\s+(.*)", table) == []
