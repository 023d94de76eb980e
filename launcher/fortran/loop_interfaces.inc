! The types of loop.inc, and the functions of shale/loop.h that it calls.
public :: shale_loop_new, shale_loop_free, shale_loop_variable, shale_loop_range, &
          shale_loop_give, shale_loop_give_scalar, shale_loop_record, shale_loop_record_again, &
          shale_loop_refuse, shale_loop_run, shale_loop_take, shale_loop_take_scalar, &
          shale_loop_drop_results, shale_loop_origin, shale_loop_last_run, &
          shale_loop_limit_fixed_points, shale_loop_limit_work, shale_loop_counter, &
          shale_loop_get, shale_loop_set, shale_loop_carry_nothing, shale_loop_hold, &
          shale_loop_is_constant, shale_loop_exact, shale_loop_libm, shale_loop_index, &
          shale_loop_assign, shale_loop_ndim, shale_loop_extent, shale_loop_transpose, &
          shale_loop_reshape, shale_loop_empty, shale_loop_reduce, shale_loop_matmul, &
          shale_loop_if, shale_loop_for, shale_loop_end, shale_loop_else, shale_loop_depth, &
          shale_loop_leave, shale_loop_require, shale_at, shale_triplet

type, public :: shale_loop
  type(c_ptr) :: handle = c_null_ptr
  type(shale_context), private :: cx
end type

type, bind(c), public :: shale_loop_totals
  logical(c_bool) :: is_left, is_unfinished
  integer(c_int64_t) :: trips, shared_trips, work, copied_bytes
end type

integer(c_int), parameter :: SUBSCRIPT_INTEGER = 0, SUBSCRIPT_RANGE = 1, SUBSCRIPT_NEW_AXIS = 2

! shale_at and shale_triplet make these. `lower` is the index too.
type, public :: shale_loop_subscript
  private
  integer :: kind = SUBSCRIPT_RANGE
  type(shale_array) :: lower, upper
  integer :: stride = 1
end type

type(shale_loop_subscript), parameter, public :: &
  SHALE_NEW_AXIS = shale_loop_subscript(SUBSCRIPT_NEW_AXIS, shale_array(), shale_array())

type, bind(c) :: c_subscript
  integer(c_int) :: kind = SUBSCRIPT_RANGE
  type(shale_array) :: start, stop
  integer(c_int64_t) :: step = 1
end type

interface
  type(c_ptr) function c_loop_new(cx) bind(c, name="shale_loop_new")
    import
    type(c_ptr), value :: cx
  end function

  subroutine c_loop_free(loop) bind(c, name="shale_loop_free")
    import
    type(c_ptr), value :: loop
  end subroutine

  integer(c_int) function c_loop_variable(loop) bind(c, name="shale_loop_variable")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_range(loop, start, stop, step) bind(c, name="shale_loop_range")
    import
    type(c_ptr), value :: loop
    integer(c_int64_t), value :: start, stop, step
  end function

  integer(c_int) function c_loop_give(loop, variable, value) bind(c, name="shale_loop_give")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
    type(shale_array), value :: value
  end function

  integer(c_int) function c_loop_give_scalar(loop, variable, type, value) &
    bind(c, name="shale_loop_give_scalar")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable, type
    integer(c_int64_t), intent(in) :: value(2)
  end function

  logical(c_bool) function c_loop_record(loop) bind(c, name="shale_loop_record")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_record_again(loop) bind(c, name="shale_loop_record_again")
    import
    type(c_ptr), value :: loop
  end function

  subroutine c_loop_refuse(loop, reason) bind(c, name="shale_loop_refuse")
    import
    type(c_ptr), value :: loop
    character(kind=c_char), intent(in) :: reason(*)
  end subroutine

  integer(c_int) function c_loop_run(loop) bind(c, name="shale_loop_run")
    import
    type(c_ptr), value :: loop
  end function

  type(shale_array) function c_loop_take(loop, variable) bind(c, name="shale_loop_take")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
  end function

  integer(c_int) function c_loop_take_scalar(loop, variable, value) &
    bind(c, name="shale_loop_take_scalar")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
    integer(c_int64_t), intent(inout) :: value(2)
  end function

  integer(c_int) function c_loop_drop_results(loop) bind(c, name="shale_loop_drop_results")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_origin(loop, variable) bind(c, name="shale_loop_origin")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
  end function

  type(shale_loop_totals) function c_loop_last_run(loop) bind(c, name="shale_loop_last_run")
    import
    type(c_ptr), value :: loop
  end function

  subroutine c_loop_limit_fixed_points(loop, most) bind(c, name="shale_loop_limit_fixed_points")
    import
    type(c_ptr), value :: loop
    integer(c_int64_t), value :: most
  end subroutine

  subroutine c_loop_limit_work(loop, most) bind(c, name="shale_loop_limit_work")
    import
    type(c_ptr), value :: loop
    integer(c_int64_t), value :: most
  end subroutine

  type(shale_array) function c_loop_counter(loop) bind(c, name="shale_loop_counter")
    import
    type(c_ptr), value :: loop
  end function

  type(shale_array) function c_loop_get(loop, variable) bind(c, name="shale_loop_get")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
  end function

  integer(c_int) function c_loop_set(loop, variable, value) bind(c, name="shale_loop_set")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: variable
    type(shale_array), value :: value
  end function

  integer(c_int) function c_loop_carry_nothing(loop) bind(c, name="shale_loop_carry_nothing")
    import
    type(c_ptr), value :: loop
  end function

  type(shale_array) function c_loop_hold(loop, a) bind(c, name="shale_loop_hold")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
  end function

  logical(c_bool) function c_loop_is_constant(loop, a, value) bind(c, name="shale_loop_is_constant")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
    integer(c_int64_t), intent(out) :: value
  end function

  type(shale_array) function c_loop_exact(loop, operation, a, b) bind(c, name="shale_loop_exact")
    import
    type(c_ptr), value :: loop
    character(kind=c_char), value :: operation
    type(shale_array), value :: a, b
  end function

  type(shale_array) function c_loop_libm(loop, name, a, b) bind(c, name="shale_loop_libm")
    import
    type(c_ptr), value :: loop
    character(kind=c_char), intent(in) :: name(*)
    type(shale_array), value :: a, b
  end function

  type(shale_array) function c_loop_index(loop, a, count, subscripts) &
    bind(c, name="shale_loop_index")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
    integer(c_int), value :: count
    type(c_subscript), intent(in) :: subscripts(*)
  end function

  integer(c_int) function c_loop_assign(loop, a, count, subscripts, value) &
    bind(c, name="shale_loop_assign")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a, value
    integer(c_int), value :: count
    type(c_subscript), intent(in) :: subscripts(*)
  end function

  integer(c_int) function c_loop_ndim(loop, a) bind(c, name="shale_loop_ndim")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
  end function

  type(shale_array) function c_loop_extent(loop, a, axis) bind(c, name="shale_loop_extent")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
    integer(c_int), value :: axis
  end function

  type(shale_array) function c_loop_transpose(loop, a) bind(c, name="shale_loop_transpose")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
  end function

  type(shale_array) function c_loop_reshape(loop, a, ndim, extents) &
    bind(c, name="shale_loop_reshape")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a
    integer(c_int), value :: ndim
    type(shale_array), intent(in) :: extents(*)
  end function

  type(shale_array) function c_loop_empty(loop, ndim, extents, type) &
    bind(c, name="shale_loop_empty")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: ndim, type
    type(shale_array), intent(in) :: extents(*)
  end function

  type(shale_array) function c_loop_reduce(loop, name, a, count, axes) &
    bind(c, name="shale_loop_reduce")
    import
    type(c_ptr), value :: loop
    character(kind=c_char), intent(in) :: name(*)
    type(shale_array), value :: a
    integer(c_int), value :: count
    integer(c_int), intent(in) :: axes(*)
  end function

  type(shale_array) function c_loop_matmul(loop, a, b) bind(c, name="shale_loop_matmul")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: a, b
  end function

  integer(c_int) function c_loop_if(loop, condition) bind(c, name="shale_loop_if")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: condition
  end function

  type(shale_array) function c_loop_for(loop, start, stop, step) bind(c, name="shale_loop_for")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: start, stop, step
  end function

  integer(c_int) function c_loop_end(loop) bind(c, name="shale_loop_end")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_else(loop) bind(c, name="shale_loop_else")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_depth(loop) bind(c, name="shale_loop_depth")
    import
    type(c_ptr), value :: loop
  end function

  integer(c_int) function c_loop_leave(loop, depth, condition) bind(c, name="shale_loop_leave")
    import
    type(c_ptr), value :: loop
    integer(c_int), value :: depth
    type(shale_array), value :: condition
  end function

  integer(c_int) function c_loop_require(loop, condition) bind(c, name="shale_loop_require")
    import
    type(c_ptr), value :: loop
    type(shale_array), value :: condition
  end function
end interface
