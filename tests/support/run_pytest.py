"""Run pytest, alone or on every rank of a job, and end with a count of the cases."""

import os
import sys

import pytest


class Tally:
    def __init__(self):
        self.passed = self.failed = 0

    def pytest_runtest_logreport(self, report):
        self.passed += report.passed and report.when == "call"
        self.failed += report.failed
        # Only rank 0's standard output is shown, and a failure may be followed by a hang.
        if report.failed:
            shale = sys.modules.get("shale._core") and sys.modules["shale"]
            crash = getattr(report.longrepr, "reprcrash", report.longrepr)
            where = f", rank {shale.rank()}" if shale else ""
            print(f"\n{report.nodeid}{where}: {str(crash)[:600]}", file=sys.stderr, flush=True)


def main():
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    tally = Tally()
    options = ["-q", "-rs", "--tb=short", "--capture=sys", "-p", "no:cacheprovider"]
    status = pytest.main([*options, *sys.argv[1:]], plugins=[tally])
    print(f"{tally.passed} passed, {tally.failed} failed")
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
