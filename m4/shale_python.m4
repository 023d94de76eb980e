# SHALE_PYTHON
# Sets PYTHON, PYTHON_CPPFLAGS and the conditional HAVE_PYTHON.
AC_DEFUN([SHALE_PYTHON], [
AC_ARG_WITH([python],
  [AS_HELP_STRING([--with-python=PATH],
                  [the interpreter or its prefix; --without-python leaves the package out])],
  [], [with_python=auto])
AC_ARG_VAR([PYTHON], [the Python interpreter, 3.11 or later])
AS_CASE([$with_python], [auto|yes|no], [],
  [AS_IF([test -d "$with_python"], [PYTHON=$with_python/bin/python3], [PYTHON=$with_python])])
shale_found=no
AS_IF([test "$with_python" != no], [
  AC_MSG_CHECKING([for Python])
  PYTHON=`"${PYTHON:-python3}" -c 'import sys; sys.version_info < (3, 11) or print(sys.executable)' 2>/dev/null`
  AS_IF([test -n "$PYTHON"], [
    PYTHON_CPPFLAGS=-I`"$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))'`
    _SHALE_TRY_LINK([$PYTHON_CPPFLAGS], [], [Python.h], [])])
  AC_MSG_RESULT([$shale_found])])
AS_IF([test $shale_found = yes],
  [AC_DEFINE_UNQUOTED([SHALE_CONFIGURED_PYTHON], ["$PYTHON"], [The interpreter found by configure.])],
  [AS_CASE([$with_python], [auto|no], [PYTHON= PYTHON_CPPFLAGS=],
    [AC_MSG_ERROR([Python 3.11 with its headers was not found. Install it (on Debian, python3-dev) or give --with-python=PATH.])])])
AC_SUBST([PYTHON_CPPFLAGS])
AM_CONDITIONAL([HAVE_PYTHON], [test $shale_found = yes])
SHALE_NOTE([Python], [$shale_found $PYTHON])])
