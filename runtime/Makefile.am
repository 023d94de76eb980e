include_HEADERS = runtime/include/shale.h
pkginclude_HEADERS = $(wildcard $(srcdir)/runtime/include/shale/*.h)

include runtime/api/Makefile.am
include runtime/io/Makefile.am
include runtime/linalg/Makefile.am
include runtime/fft/Makefile.am

