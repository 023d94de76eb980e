import pytest
import shale
from oracle import EXHAUSTIVE, Oracle

COMPILED = [None, "int8", "uint64", "float32", "float64", "complex64"]


@pytest.fixture(autouse=True)
def interpreted(request):
    """Tests interpret unless they ask for `backend`, since compiling every plan is slow.

    Unless the run is exhaustive, one type of each kind stands for the rest in compiled code. The
    others are skipped here, before `agree` exists to complain that nothing was compared.
    """
    params = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if params.get("backend") == "jit" and params.get("dtype") not in COMPILED and not EXHAUSTIVE:
        pytest.skip("`make test-operations` compiles for every type")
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
