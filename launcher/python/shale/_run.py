"""What `shale run` and `shale plan` execute: python -m shale._run SCRIPT [ARGUMENT...]"""

import os
import runpy
import sys

from shale import _core, _errors, _job


def run(script: str) -> None:
    """Run the script as Python would. Only success returns."""
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    try:
        runpy.run_path(script, run_name="__main__")
    except _errors.NeedsData:
        pass
    except SystemExit as stop:
        if stop.code not in (None, 0):
            _job.fail(stop)
    except BaseException as error:
        _job.fail(error)


def plan(script: str) -> None:
    """Standard output is for the plans, so the script's own goes to standard error."""
    report = "plans-json" if os.environ.get("SHALE_PLAN_JSON") == "1" else "plans"
    with open(os.dup(1), "w", encoding="utf-8") as output:
        os.dup2(2, 1)
        run(script)
        print(_core.report(report).rstrip("\n"), file=output)


def main() -> None:
    del sys.argv[0]
    if not sys.argv:
        _job.fail(SystemExit("usage: shale run SCRIPT [ARGUMENT...]"))
    if _job.PLANNED_RANKS:
        plan(sys.argv[0])
        return
    if _core.rank() != 0 and os.environ.get("SHALE_ALL_OUTPUT", "0") == "0":
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
    run(sys.argv[0])


if __name__ == "__main__":
    main()
