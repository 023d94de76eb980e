# CONTRIBUTING.md says which list a test belongs to.
SERIAL_SUITES =
MPI_SUITES =
SERIAL_PYTESTS =
MPI_PYTESTS =
SCRIPT_TESTS =

include tests/io/Makefile.am
include tests/fuzz/Makefile.am
MPI_PYTESTS += tests/scientific/test_kernels.py tests/scientific/test_reference.py
SERIAL_PYTESTS += tests/examples/test_jobs.py
include tests/differential/Makefile.am
include tests/support/Makefile.am

SERIAL_PYTESTS += tests/bench/test_workloads.py

SERIAL_SUITES += tests/mlir/test_reader
MPI_SUITES += tests/mlir/test_generic tests/mlir/test_programs tests/mlir/test_vectors
SERIAL_PYTESTS += tests/mlir/test_jax.py tests/mlir/test_peer.py
SCRIPT_TESTS += tests/mlir/test_command.sh
mlir_test_libraries = tests/support/libsuite.la libshale-mlir.la libshale.la $(CUNIT_LIBS) $(MPI_LIBS) -lm
tests_mlir_test_reader_LDADD = $(mlir_test_libraries)
tests_mlir_test_programs_LDADD = $(mlir_test_libraries)
tests_mlir_test_vectors_LDADD = $(mlir_test_libraries)
MPI_SUITES += tests/operations/test_from_c
MPI_PYTESTS += tests/operations/test_create.py
MPI_PYTESTS += tests/operations/test_elementwise.py
MPI_PYTESTS += tests/operations/test_products.py
MPI_PYTESTS += tests/operations/test_reduce.py
MPI_SUITES += tests/runtime/test_indexing
MPI_SUITES += tests/runtime/test_custom_example
MPI_PYTESTS += tests/python/test_views.py
MPI_PYTESTS += tests/python/test_indexing.py
MPI_PYTESTS += tests/python/test_sorting.py
MPI_PYTESTS += tests/python/test_traffic_by_data.py
MPI_PYTESTS += tests/python/test_array.py
MPI_PYTESTS += tests/python/test_cases.py
MPI_PYTESTS += tests/python/test_functions.py
SERIAL_PYTESTS += tests/python/test_jobs.py

# Compiled code for every type, and matmul for every size under every pair of specs.
.PHONY: test-operations
test-operations: all
	for name in elementwise reduce products; do \
	    EXHAUSTIVE=1 SHALE_TEST_TIMEOUT=3600 tests/run tests/operations/test_$$name.py || exit 1; done
SERIAL_PYTESTS += tests/packaging/test_install.py
SERIAL_PYTESTS += tests/launcher/test_command.py
SERIAL_PYTESTS += tests/project/test_structure.py
include tests/embedding/Makefile.am
SERIAL_SUITES += tests/ops/test_graph tests/ops/test_loops
SERIAL_PYTESTS += tests/ops/test_vector_code.py
SERIAL_SUITES += tests/sharding/test_layout tests/sharding/test_choice
MPI_SUITES += tests/collectives/test_collectives
MPI_PYTESTS += tests/runtime/test_planner.py
SERIAL_PYTESTS += tests/launcher/test_planning.py
