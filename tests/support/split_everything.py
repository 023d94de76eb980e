import sys

import pytest


@pytest.fixture(scope="session", autouse=True)
def split_everything():
    """Under `shale run`, let small arrays be split too, so that shards are uneven or empty.

    One rank splits nothing, and so runs small work at once.
    Poison also holds each routine to the workspace that it declares.
    """
    if "shale._core" in sys.modules:
        sys.modules["shale"].set_option("split-threshold", 0)
        sys.modules["shale"].set_option("poison", True)
