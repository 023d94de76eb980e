"""The `shale` command as pip installs it: starts the real one, which lies in the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    # The package belongs to this interpreter, whichever environment is active.
    os.environ["SHALE_PYTHON"] = os.environ.get("SHALE_PYTHON") or sys.executable
    os.execv(Path(__file__).with_name("shale") / "command", sys.argv)
