! Functions of one or two arrays, which Fortran calls as they are. Each has a block of its own,
! since gfortran 12 forgets `value` in a shared one, as in `procedure(unary), bind(c) :: shale_exp`.
public :: shale_copy, shale_transpose, shale_negative, shale_abs, shale_sqrt, shale_exp, &
          shale_log, shale_log10, shale_sin, shale_cos, shale_tan, shale_arcsin, shale_arccos, &
          shale_arctan, shale_sinh, shale_cosh, shale_tanh, shale_erf, shale_floor, shale_ceil, &
          shale_isnan, shale_logical_not, shale_conj, shale_real, shale_imag, shale_add, &
          shale_subtract, shale_multiply, shale_divide, shale_power, shale_minimum, &
          shale_maximum, shale_arctan2, shale_hypot, shale_equal, shale_not_equal, shale_less, &
          shale_less_equal, shale_greater, shale_greater_equal, shale_logical_and, &
          shale_logical_or, shale_matmul, shale_vdot, shale_outer

interface
  type(shale_array) function shale_copy(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_transpose(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_negative(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_abs(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_sqrt(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_exp(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_log(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_log10(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_sin(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_cos(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_tan(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_arcsin(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_arccos(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_arctan(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_sinh(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_cosh(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_tanh(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_erf(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_floor(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_ceil(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_isnan(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_logical_not(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_conj(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_real(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_imag(a) bind(c)
    import
    type(shale_array), value, intent(in) :: a
  end function

  type(shale_array) function shale_add(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_subtract(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_multiply(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_divide(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_power(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_minimum(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_maximum(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_arctan2(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_hypot(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_equal(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_not_equal(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_less(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_less_equal(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_greater(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_greater_equal(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_logical_and(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_logical_or(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_matmul(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_vdot(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function

  type(shale_array) function shale_outer(a, b) bind(c)
    import
    type(shale_array), value, intent(in) :: a, b
  end function
end interface
