"""A temporary folder that all ranks share, and a way for one rank to fill it."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy
import pytest
import shale


@pytest.fixture
def folder():
    made = os.fsencode(tempfile.mkdtemp(prefix="shale-test-")) if shale.rank() == 0 else b""
    path = Path(os.fsdecode(shale.scatter(numpy.frombuffer(made, numpy.uint8)).tobytes()))
    yield path
    once(shutil.rmtree, path)


def once(function, *arguments, **options):
    """Call it on rank 0, while the others wait."""
    shale.barrier()
    try:
        if shale.rank() == 0:
            function(*arguments, **options)
    finally:
        shale.barrier()


def bytes_read():
    """What this process has had from read calls so far."""
    return int(Path("/proc/self/io").read_text().split()[1])
