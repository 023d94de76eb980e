libcore_la_SOURCES += runtime/adopt.c
libcore_la_SOURCES += runtime/agree.c
libcore_la_SOURCES += runtime/assign.c
libcore_la_SOURCES += runtime/calibrate.c
libcore_la_SOURCES += runtime/calls.c
libcore_la_SOURCES += runtime/compile.c
libcore_la_SOURCES += runtime/context.c
libcore_la_SOURCES += runtime/disk_cache.c
libcore_la_SOURCES += runtime/draft.c
libcore_la_SOURCES += runtime/evaluate.c
libcore_la_SOURCES += runtime/execute.c
libcore_la_SOURCES += runtime/find_nan.c
libcore_la_SOURCES += runtime/halo.c
libcore_la_SOURCES += runtime/handle.c
libcore_la_SOURCES += runtime/host.c
libcore_la_SOURCES += runtime/inspect.c
libcore_la_SOURCES += runtime/launch.c
libcore_la_SOURCES += runtime/open.c
libcore_la_SOURCES += runtime/options.c
libcore_la_SOURCES += runtime/plans.c
libcore_la_SOURCES += runtime/pool.c
libcore_la_SOURCES += runtime/profile.c
libcore_la_SOURCES += runtime/record.c
libcore_la_SOURCES += runtime/record_call.c
libcore_la_SOURCES += runtime/record_reduce.c
libcore_la_SOURCES += runtime/replay.c
libcore_la_SOURCES += runtime/report.c
libcore_la_SOURCES += runtime/reshape.c
libcore_la_SOURCES += runtime/roll_call.c
libcore_la_SOURCES += runtime/selection.c
libcore_la_SOURCES += runtime/toolchain.c
libcore_la_SOURCES += runtime/topology.c
libcore_la_SOURCES += runtime/trace.c
libcore_la_SOURCES += runtime/vertex.c
libcore_la_SOURCES += runtime/view.c

include_HEADERS = runtime/include/shale.h
pkginclude_HEADERS = $(wildcard $(srcdir)/runtime/include/shale/*.h)

include runtime/api/Makefile.am
include runtime/io/Makefile.am
include runtime/linalg/Makefile.am
include runtime/fft/Makefile.am

