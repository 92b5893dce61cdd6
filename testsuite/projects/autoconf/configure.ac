AC_INIT([digest], [1.0])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AM_PROG_AS
AC_PROG_RANLIB
AC_C_BIGENDIAN
AC_CHECK_SIZEOF([long])
AC_CHECK_FUNCS([strnlen no_such_function])
AC_SEARCH_LIBS([cbrt], [m])

dnl From here on, a probe fails if the compiler prints anything.
AC_LANG_WERROR
AC_MSG_CHECKING([whether the compiler takes -fjmc])
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror -fjmc"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
CFLAGS=$saved_CFLAGS

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
