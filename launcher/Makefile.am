include launcher/mlir/Makefile.am
include launcher/python/Makefile.am
