# SHALE_TUNING_FLAG(FLAG): adds FLAG to TUNING_CFLAGS if the C compiler takes it.
AC_DEFUN([SHALE_TUNING_FLAG], [
  AC_MSG_CHECKING([whether $CC takes $1])
  shale_saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS -Werror $1"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM], [shale_takes=yes TUNING_CFLAGS="$TUNING_CFLAGS $1"],
                    [shale_takes=no])
  CFLAGS=$shale_saved_CFLAGS
  AC_MSG_RESULT([$shale_takes])
  AC_SUBST([TUNING_CFLAGS])
])
