# Array files and checkpoints.
libcore_la_SOURCES += runtime/io/checkpoint.c
libcore_la_SOURCES += runtime/io/hdf5.c
libcore_la_SOURCES += runtime/io/input.c
libcore_la_SOURCES += runtime/io/load.c
libcore_la_SOURCES += runtime/io/npy.c
libcore_la_SOURCES += runtime/io/output.c
libcore_la_SOURCES += runtime/io/read.c
libcore_la_SOURCES += runtime/io/save.c
libcore_la_SOURCES += runtime/io/share.c
libcore_la_SOURCES += runtime/io/write.c
