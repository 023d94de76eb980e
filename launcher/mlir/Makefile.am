# The reader of MLIR programs, libshale-mlir.
