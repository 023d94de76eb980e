import pytest
import shale
from oracle import Oracle


@pytest.fixture(autouse=True)
def interpreted():
    """Tests interpret unless they ask for `backend`, since compiling every plan is slow."""
    shale.set_option("backend", "interpreter")
    shale.set_option("split-threshold", 0)
    shale.set_option("poison", True)


@pytest.fixture(params=["interpreter", "jit"])
def backend(request, interpreted):
    shale.set_option("backend", request.param)
    shale.set_option("compile-threshold", 0)


@pytest.fixture
def agree():
    oracle = Oracle()
    yield oracle
    oracle.finish()
