# The text that every generated unit starts with, as the bytes of a C initializer.
BUILT_SOURCES += $(patsubst $(srcdir)/%.h,%.inc,$(wildcard $(srcdir)/ops/backend/prelude.h))
CLEANFILES += ops/backend/prelude.inc
ops/backend/prelude.inc: ops/backend/prelude.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# The interpreter's speed is that of these loops, whatever the rest is built with.
block_loops = ops/backend/blocks.lo
$(block_loops): override CFLAGS += $(BLOCK_CFLAGS)

