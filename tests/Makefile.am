# CONTRIBUTING.md says which list a test belongs to.
SERIAL_SUITES =
MPI_SUITES =
SERIAL_PYTESTS =
MPI_PYTESTS =
SCRIPT_TESTS =

include tests/support/Makefile.am

SERIAL_PYTESTS += tests/bench/test_workloads.py
