libcore_la_SOURCES += ops/backend/blocks.c
libcore_la_SOURCES += ops/backend/cast.c
libcore_la_SOURCES += ops/backend/emit.c
libcore_la_SOURCES += ops/backend/gemm.c
libcore_la_SOURCES += ops/backend/interpret.c
libcore_la_SOURCES += ops/backend/target.c
libcore_la_SOURCES += ops/base/arena.c
libcore_la_SOURCES += ops/base/error.c
libcore_la_SOURCES += ops/graph/body.c
libcore_la_SOURCES += ops/graph/copy.c
libcore_la_SOURCES += ops/graph/node.c
libcore_la_SOURCES += ops/graph/op.c
libcore_la_SOURCES += ops/graph/print.c
libcore_la_SOURCES += ops/graph/simplify.c
libcore_la_SOURCES += ops/graph/space.c
libcore_la_SOURCES += ops/graph/type.c
libcore_la_SOURCES += ops/graph/verify.c
libcore_la_SOURCES += ops/kernel/bounds.c
libcore_la_SOURCES += ops/kernel/fuse.c
libcore_la_SOURCES += ops/kernel/loops.c
libcore_la_SOURCES += ops/kernel/lower.c
libcore_la_SOURCES += ops/kernel/order.c
libcore_la_SOURCES += ops/kernel/product.c
libcore_la_SOURCES += ops/kernel/stage.c
libcore_la_SOURCES += ops/kernel/verify.c

# The text that every generated unit starts with, as the bytes of a C initializer.
BUILT_SOURCES += $(patsubst $(srcdir)/%.h,%.inc,$(wildcard $(srcdir)/ops/backend/prelude.h))
CLEANFILES += ops/backend/prelude.inc
ops/backend/prelude.inc: ops/backend/prelude.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# The interpreter's speed is that of these loops, whatever the rest is built with.
block_loops = ops/backend/blocks.lo
$(block_loops): override CFLAGS += $(BLOCK_CFLAGS)

