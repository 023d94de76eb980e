# Example programs.
EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/examples/*., c f90 h mlir py))
