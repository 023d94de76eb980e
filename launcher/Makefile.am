noinst_LTLIBRARIES += libdriver.la
libdriver_la_SOURCES = launcher/command/command.c launcher/command/job.c launcher/command/main.c
libdriver_la_SOURCES += launcher/command/affinity.c
libdriver_la_LIBADD = libshale.la $(MPI_LIBS)

# The command is linked twice: once to be installed, and once to run from the build tree.
bin_PROGRAMS += launcher/shale
launcher_shale_SOURCES = launcher/command/run_python.c
launcher_shale_CPPFLAGS = $(AM_CPPFLAGS) -DSHALE_PACKAGE_DIR='"$(packagedir)"'
launcher_shale_LDADD = libdriver.la

noinst_PROGRAMS += bin/shale
bin_shale_SOURCES = $(launcher_shale_SOURCES)
bin_shale_CPPFLAGS = $(AM_CPPFLAGS) -DSHALE_PACKAGE_DIR='"$(abs_builddir)/python"'
bin_shale_LDADD = libdriver.la
bin_shale_LDFLAGS = -no-install

include launcher/fortran/Makefile.am
include launcher/mlir/Makefile.am
include launcher/python/Makefile.am
