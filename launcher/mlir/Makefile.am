# The reader of MLIR programs, libshale-mlir.
lib_LTLIBRARIES += libshale-mlir.la
include_HEADERS += launcher/mlir/shale-mlir.h
libshale_mlir_la_LIBADD = libshale.la $(MPI_LIBS) -lm
libshale_mlir_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^shale_'
libshale_mlir_la_SOURCES =
libshale_mlir_la_SOURCES += launcher/mlir/arith.c
libshale_mlir_la_SOURCES += launcher/mlir/check.c
libshale_mlir_la_SOURCES += launcher/mlir/format.c
libshale_mlir_la_SOURCES += launcher/mlir/func.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_control.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_index.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_product.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_reduce.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_scalar.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_shape.c
libshale_mlir_la_SOURCES += launcher/mlir/hlo_sort.c
libshale_mlir_la_SOURCES += launcher/mlir/lexer.c
libshale_mlir_la_SOURCES += launcher/mlir/linalg_ops.c
libshale_mlir_la_SOURCES += launcher/mlir/linalg_maps.c
libshale_mlir_la_SOURCES += launcher/mlir/linalg_nest.c
libshale_mlir_la_SOURCES += launcher/mlir/module.c
libshale_mlir_la_SOURCES += launcher/mlir/node_loops.c
libshale_mlir_la_SOURCES += launcher/mlir/node_values.c
libshale_mlir_la_SOURCES += launcher/mlir/parse_affine.c
libshale_mlir_la_SOURCES += launcher/mlir/parse_attribute.c
libshale_mlir_la_SOURCES += launcher/mlir/parse_elements.c
libshale_mlir_la_SOURCES += launcher/mlir/parse_type.c
libshale_mlir_la_SOURCES += launcher/mlir/parser.c
libshale_mlir_la_SOURCES += launcher/mlir/run.c
libshale_mlir_la_SOURCES += launcher/mlir/scalar.c
libshale_mlir_la_SOURCES += launcher/mlir/scf.c
libshale_mlir_la_SOURCES += launcher/mlir/sdy.c
libshale_mlir_la_SOURCES += launcher/mlir/step.c
libshale_mlir_la_SOURCES += launcher/mlir/storage.c
libshale_mlir_la_SOURCES += launcher/mlir/tensor.c
libshale_mlir_la_SOURCES += launcher/mlir/tensor_slice.c
libshale_mlir_la_SOURCES += launcher/mlir/types.c
libshale_mlir_la_SOURCES += launcher/mlir/value.c
libshale_mlir_la_SOURCES += launcher/mlir/verify.c

libdriver_la_SOURCES += launcher/command/print_array.c launcher/command/run_mlir.c
libdriver_la_LIBADD += libshale-mlir.la

# FUZZ holds libFuzzer's options. The corpus stays in the build tree, and starts from the tests.
FUZZ = -max_total_time=60
.PHONY: fuzz-mlir
fuzz-mlir: libshale.la
	$(MKDIR_P) fuzz/corpus
	clang -std=c11 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	  $(AM_CPPFLAGS) $(addprefix $(srcdir)/, $(libshale_mlir_la_SOURCES) tests/launcher/mlir/fuzz_reader.c) \
	  -o fuzz/reader -L.libs -Wl,-rpath,$(abs_builddir)/.libs -lshale $(MPI_LIBS) -lm
	awk 'FNR == 1 || /^.. -----/ { close(seed); seed = "fuzz/corpus/seed" n++ } { print > seed }' \
	  $(srcdir)/tests/launcher/mlir/cases/*.mlir $(srcdir)/examples/*.mlir
	fuzz/reader -max_len=8192 -timeout=5 -artifact_prefix=fuzz/ $(FUZZ) fuzz/corpus
