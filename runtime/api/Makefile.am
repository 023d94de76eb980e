# The operations of the public API.
libcore_la_SOURCES += runtime/api/contract.c
libcore_la_SOURCES += runtime/api/create.c
libcore_la_SOURCES += runtime/api/einsum.c
libcore_la_SOURCES += runtime/api/elementwise.c
libcore_la_SOURCES += runtime/api/formula_binary.c
libcore_la_SOURCES += runtime/api/formula_unary.c
libcore_la_SOURCES += runtime/api/operand.c
libcore_la_SOURCES += runtime/api/products.c
libcore_la_SOURCES += runtime/api/random.c
libcore_la_SOURCES += runtime/api/reduce.c
libcore_la_SOURCES += runtime/api/reduction.c
libcore_la_SOURCES += runtime/api/reproducible.c
libcore_la_SOURCES += runtime/api/statistics.c
libcore_la_SOURCES += runtime/api/types.c
libcore_la_SOURCES += runtime/api/ufunc.c
libcore_la_SOURCES += runtime/api/ufunc_methods.c
libcore_la_SOURCES += runtime/api/ufunc_table.c
