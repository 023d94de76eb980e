# The Fortran module. The compiler leaves shale.mod where make runs.
fortran_includes = launcher/fortran/functions.inc launcher/fortran/interfaces.inc \
                   launcher/fortran/loop.inc launcher/fortran/loop_interfaces.inc
EXTRA_DIST += $(fortran_includes) launcher/fortran/shale-fortran.pc.in
CLEANFILES += shale.mod launcher/fortran/shale-fortran.pc
AM_FCFLAGS = $(MPI_FCFLAGS)
moduledir = $(pkglibdir)/fortran

if HAVE_FORTRAN
lib_LTLIBRARIES += libshale-fortran.la
libshale_fortran_la_SOURCES = launcher/fortran/shale.f90 launcher/fortran/open.c
libshale_fortran_la_LIBADD = libshale.la $(MPI_FCLIBS)
libshale_fortran_la_LDFLAGS = -version-info 0:0:0
module_DATA = shale.mod
modulepkgconfigdir = $(pkgconfigdir)
modulepkgconfig_DATA = launcher/fortran/shale-fortran.pc

$(libshale_fortran_la_OBJECTS): $(fortran_includes)
shale.mod: launcher/fortran/shale.lo ;
launcher/fortran/shale-fortran.pc: launcher/fortran/shale-fortran.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(substitute) -e 's|[@]moduledir@|$(moduledir)|' $< >$@
endif
