libcore_la_SOURCES += sharding/accumulate.c
libcore_la_SOURCES += sharding/bands.c
libcore_la_SOURCES += sharding/buffers.c
libcore_la_SOURCES += sharding/choose.c
libcore_la_SOURCES += sharding/cost.c
libcore_la_SOURCES += sharding/draw.c
libcore_la_SOURCES += sharding/explain.c
libcore_la_SOURCES += sharding/fetch.c
libcore_la_SOURCES += sharding/launches.c
libcore_la_SOURCES += sharding/layout.c
libcore_la_SOURCES += sharding/machine.c
libcore_la_SOURCES += sharding/merge.c
libcore_la_SOURCES += sharding/mesh.c
libcore_la_SOURCES += sharding/needs.c
libcore_la_SOURCES += sharding/options.c
libcore_la_SOURCES += sharding/partition.c
libcore_la_SOURCES += sharding/plan.c
libcore_la_SOURCES += sharding/propagate.c
libcore_la_SOURCES += sharding/schedule.c
libcore_la_SOURCES += sharding/seating.c
libcore_la_SOURCES += sharding/slots.c
libcore_la_SOURCES += sharding/spec.c
libcore_la_SOURCES += sharding/traffic.c
libcore_la_SOURCES += sharding/verify.c
libcore_la_SOURCES += sharding/waves.c

# Pure planning: no MPI, hwloc, files or environment.
