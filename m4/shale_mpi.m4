# SHALE_MPI
# Sets MPI_CPPFLAGS and MPI_LIBS from the MPI compiler wrapper, so that CC can stay a plain
# compiler, and MPIRUN to the launcher beside that wrapper.
AC_DEFUN([SHALE_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=DIR], [where MPI is installed])])
AC_ARG_VAR([MPICC], [the MPI compiler wrapper, which is asked for MPI's flags])
AC_ARG_VAR([MPIRUN], [the MPI launcher, for tests and benchmarks])
AS_CASE([$with_mpi],
  [no], [AC_MSG_ERROR([Shale cannot be built without MPI])],
  [yes|''], [], [: "${MPICC:=$with_mpi/bin/mpicc}"])
AS_CASE([$CC], [*mpicc*], [: "${MPICC:=$CC}"])
: "${MPICC:=mpicc}"
: "${MPIRUN:=`echo "$MPICC" | sed 's/.* //; s/mpi[[a-z]]*cc\([[^/]]*\)$/mpirun\1/'`}"

AC_MSG_CHECKING([for MPI])
shale_mpi_command=`$MPICC -show 2>/dev/null`
for shale_word in $shale_mpi_command; do
  AS_CASE([$shale_word],
    [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS $shale_word"],
    [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $shale_word"])
done
_SHALE_TRY_LINK([], [], [mpi.h], [MPI_Ibarrier])
AC_MSG_RESULT([$shale_found])
AS_IF([test $shale_found = no],
  [AC_MSG_ERROR([MPI 3 was not found. Install it (on Debian, libopenmpi-dev) or give --with-mpi=DIR.])])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
SHALE_NOTE([MPI], [$MPICC, started by $MPIRUN])])

# SHALE_JIT_COMPILER
# Defines SHALE_JIT_CC: the compiler behind CC, with no cache or MPI wrapper in front of it.
AC_DEFUN([SHALE_JIT_COMPILER], [
AC_ARG_VAR([JIT_CC], [the C compiler that builds kernels at run time])
AS_CASE([$CC], [*mpi*cc*], [shale_command=$shale_mpi_command], [shale_command=$CC])
for shale_word in $shale_command; do
  AS_CASE([$shale_word], [*ccache|*distcc], [], [: "${JIT_CC:=$shale_word}"])
done
AC_DEFINE_UNQUOTED([SHALE_JIT_CC], ["$JIT_CC"], [The C compiler that builds kernels at run time.])
SHALE_NOTE([kernel compiler], [$JIT_CC])])
