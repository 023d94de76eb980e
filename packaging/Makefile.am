# What `make install` adds for other build systems, the man page, the files that pip needs, and
# the script that puts an uninstalled build on the user's PATH.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/shale.pc packaging/shale-mlir.pc
cmakedir = $(libdir)/cmake/shale
cmake_DATA = packaging/shale-config.cmake packaging/shale-config-version.cmake
nodist_man1_MANS = packaging/shale.1
noinst_SCRIPTS += activate

from_templates = $(pkgconfig_DATA) $(cmake_DATA)
CLEANFILES += $(from_templates) packaging/shale.1 activate
EXTRA_DIST += $(addsuffix .in, $(from_templates) packaging/shale.1 packaging/activate) \
              packaging/shale_command.py pyproject.toml setup.py quickstart CHANGELOG.md

# Open MPI's mpi.h otherwise makes C++ callers link to bindings that MPI 3 removed.
public_cppflags = $(MPI_CPPFLAGS) -DOMPI_SKIP_MPICXX
private_libs = $(DEPENDENCY_LIBS) $(OPENMP_CFLAGS) -ldl -lm
substitute = sed $(foreach name, \
    VERSION abs_builddir prefix libdir includedir public_cppflags private_libs MPI_LIBS, \
    -e 's|@$(name)@|$(strip $($(name)))|g')

$(from_templates): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(substitute) $< >$@

activate: packaging/activate.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@

# The options come from --help, and so from the library's table.
packaging/shale.1: packaging/shale.1.in bin/shale$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && bin/shale --help >$@.help && \
	  sed -En 's/-/\\-/g; s/^  (\\-([^ ]| [^ ])*)  +(.*)/.TP\n.B \1\n\\\&\3/p' $@.help >$@.options && \
	  $(substitute) -e '/^\.SH OPTIONS/r $@.options' $< >$@ && rm $@.help $@.options

# An archive hides nothing, so names such as mesh_parse could clash with the host program's. Each
# becomes one object in which only shale_* is global.
install-exec-hook:
	for name in libshale libshale-mlir; do \
	  archive="$(DESTDIR)$(libdir)/$$name.a"; \
	  test -f "$$archive" || continue; \
	  $(LD) -r --whole-archive "$$archive" -o "$$archive.o" && \
	  $(OBJCOPY) --wildcard --keep-global-symbol='shale_*' "$$archive.o" && \
	  rm "$$archive" && $(AR) crs "$$archive" "$$archive.o" && rm "$$archive.o" || exit; \
	done
