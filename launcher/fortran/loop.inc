! Loops that run as one kernel. Ranges and subscripts mean what Fortran's own do: they count from 1,
! include their last value, and neither wrap nor are clipped.

! ---- Outside the body ----

type(shale_loop) function shale_loop_new(cx) result(loop)
  type(shale_context), intent(in) :: cx
  loop%cx = cx
  loop%handle = c_loop_new(cx%handle)
end function

subroutine shale_loop_free(loop)
  type(shale_loop), intent(inout) :: loop
  call c_loop_free(loop%handle)
  loop%handle = c_null_ptr
end subroutine

integer function shale_loop_variable(loop)
  type(shale_loop), intent(in) :: loop
  shale_loop_variable = c_loop_variable(loop%handle)
end function

subroutine shale_loop_range(loop, first, last, step)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: first, last
  integer, intent(in), optional :: step
  integer(c_int64_t) :: by
  by = 1
  if (present(step)) by = step
  call discard(c_loop_range(loop%handle, int(first, c_int64_t), last + sign(1_c_int64_t, by), by))
end subroutine

subroutine shale_loop_give(loop, variable, value)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  type(shale_array), intent(in) :: value
  call discard(c_loop_give(loop%handle, variable, value))
end subroutine

subroutine shale_loop_give_scalar(loop, variable, value)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  class(*), intent(in) :: value
  integer(c_int64_t) :: bits(2)
  integer :: type
  select type (value)
  type is (logical)
    type = SHALE_BOOL
    bits = transfer(logical(value, c_bool), bits, 2)
  type is (integer(c_int32_t))
    type = SHALE_INT32
    bits = transfer(value, bits, 2)
  type is (integer(c_int64_t))
    type = SHALE_INT64
    bits = value
  type is (real(c_float))
    type = SHALE_FLOAT32
    bits = transfer(value, bits, 2)
  type is (real(c_double))
    type = SHALE_FLOAT64
    bits = transfer(value, bits, 2)
  type is (complex(c_float))
    type = SHALE_COMPLEX64
    bits = transfer(value, bits, 2)
  type is (complex(c_double))
    type = SHALE_COMPLEX128
    bits = transfer(value, bits, 2)
  class default
    call c_raise(loop%cx%handle, ERROR_TYPE, &
                 to_c("a scalar must be logical, or a number with parts of 32 or 64 bits"))
    return
  end select
  call discard(c_loop_give_scalar(loop%handle, variable, type, bits))
end subroutine

logical function shale_loop_record(loop)
  type(shale_loop), intent(in) :: loop
  shale_loop_record = c_loop_record(loop%handle)
end function

subroutine shale_loop_record_again(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_record_again(loop%handle))
end subroutine

subroutine shale_loop_refuse(loop, reason)
  type(shale_loop), intent(in) :: loop
  character(*), intent(in) :: reason
  call c_loop_refuse(loop%handle, to_c(reason))
end subroutine

subroutine shale_loop_run(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_run(loop%handle))
end subroutine

type(shale_array) function shale_loop_take(loop, variable)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  shale_loop_take = c_loop_take(loop%handle, variable)
end function

! `value` must have the variable's type. It is left as it is after an error.
subroutine shale_loop_take_scalar(loop, variable, value)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  class(*), intent(inout) :: value
  integer(c_int64_t) :: bits(2)
  type(shale_array) :: taken
  integer :: type
  bits = 0
  if (c_loop_take_scalar(loop%handle, variable, bits) /= 0) return
  taken = c_loop_take(loop%handle, variable)
  type = c_dtype(taken)
  call shale_release(taken)
  select type (value)
  type is (logical)
    if (fits(type == SHALE_BOOL)) value = bits(1) /= 0
  type is (integer(c_int32_t))
    if (fits(type == SHALE_INT32)) value = transfer(bits, value)
  type is (integer(c_int64_t))
    if (fits(type == SHALE_INT64)) value = bits(1)
  type is (real(c_float))
    if (fits(type == SHALE_FLOAT32)) value = transfer(bits, value)
  type is (real(c_double))
    if (fits(type == SHALE_FLOAT64)) value = transfer(bits, value)
  type is (complex(c_float))
    if (fits(type == SHALE_COMPLEX64)) value = transfer(bits, value)
  type is (complex(c_double))
    if (fits(type == SHALE_COMPLEX128)) value = transfer(bits, value)
  class default
    if (fits(.false.)) return
  end select

contains

  logical function fits(condition)
    logical, intent(in) :: condition
    fits = holds(loop%cx%handle, condition, ERROR_TYPE, "the variable has another type or kind")
  end function
end subroutine

subroutine shale_loop_drop_results(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_drop_results(loop%handle))
end subroutine

integer function shale_loop_origin(loop, variable)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  shale_loop_origin = c_loop_origin(loop%handle, variable)
end function

type(shale_loop_totals) function shale_loop_last_run(loop)
  type(shale_loop), intent(in) :: loop
  shale_loop_last_run = c_loop_last_run(loop%handle)
end function

subroutine shale_loop_limit_fixed_points(loop, most)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: most
  call c_loop_limit_fixed_points(loop%handle, int(most, c_int64_t))
end subroutine

subroutine shale_loop_limit_work(loop, most)
  type(shale_loop), intent(in) :: loop
  integer(c_int64_t), intent(in) :: most
  call c_loop_limit_work(loop%handle, most)
end subroutine

! ---- In the body: values ----

type(shale_array) function shale_loop_counter(loop)
  type(shale_loop), intent(in) :: loop
  shale_loop_counter = c_loop_counter(loop%handle)
end function

type(shale_array) function shale_loop_get(loop, variable)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  shale_loop_get = c_loop_get(loop%handle, variable)
end function

subroutine shale_loop_set(loop, variable, value)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: variable
  type(shale_array), intent(in) :: value
  call discard(c_loop_set(loop%handle, variable, value))
end subroutine

subroutine shale_loop_carry_nothing(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_carry_nothing(loop%handle))
end subroutine

type(shale_array) function shale_loop_hold(loop, a)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  shale_loop_hold = c_loop_hold(loop%handle, a)
end function

logical function shale_loop_is_constant(loop, a, value)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  integer(c_int64_t), intent(out) :: value
  shale_loop_is_constant = c_loop_is_constant(loop%handle, a, value)
end function

type(shale_array) function shale_loop_exact(loop, operation, a, b)
  type(shale_loop), intent(in) :: loop
  character, value :: operation
  type(shale_array), intent(in) :: a, b
  shale_loop_exact = c_loop_exact(loop%handle, operation, a, b)
end function

type(shale_array) function shale_loop_libm(loop, name, a, b)
  type(shale_loop), intent(in) :: loop
  character(*), intent(in) :: name
  type(shale_array), intent(in) :: a
  type(shale_array), intent(in), optional :: b
  type(shale_array) :: second
  if (present(b)) second = b
  shale_loop_libm = c_loop_libm(loop%handle, to_c(name), a, second)
end function

! ---- In the body: subscripts ----

! An integer, or a vector subscript.
type(shale_loop_subscript) function shale_at(index) result(subscript)
  type(shale_array), intent(in) :: index
  subscript%kind = SUBSCRIPT_INTEGER
  subscript%lower = index
end function

type(shale_loop_subscript) function shale_triplet(lower, upper, stride) result(subscript)
  type(shale_array), intent(in), optional :: lower, upper
  integer, intent(in), optional :: stride
  if (present(lower)) subscript%lower = lower
  if (present(upper)) subscript%upper = upper
  if (present(stride)) subscript%stride = stride
end function

! Unlike a weak scalar, it widens the integers that it meets.
type(shale_array) function wide(loop, number)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: number
  wide = shale_astype(shale_scalar(loop%cx, number), SHALE_INT64)
end function

! C counts a negative index from the end, so what lies before the start is put far before it.
type(shale_array) function from_zero(loop, index)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: index
  from_zero = shale_where(shale_greater(index, wide(loop, 0)), index - wide(loop, 1), &
                          c_scalar_int(loop%cx%handle, -2_c_int64_t**62))
end function

! C would clip the range, so its two ends are first used as indices, if it has any.
type(c_subscript) function range_to_c(loop, a, dim, triplet) result(range)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  integer, intent(in) :: dim
  type(shale_loop_subscript), intent(in) :: triplet
  type(shale_array) :: lower, upper, span, ends(2), element
  type(c_subscript) :: probe(dim)
  integer :: e

  lower = wide(loop, 1)
  upper = shale_loop_extent(loop, a, dim)
  if (c_associated(triplet%lower%context)) lower = triplet%lower
  if (c_associated(triplet%upper%context)) upper = triplet%upper
  span = (upper - lower) * sign(1, triplet%stride)
  ends = [lower, lower + c_floor_divide(span, wide(loop, abs(triplet%stride))) * triplet%stride]
  call shale_loop_if(loop, shale_greater_equal(span, wide(loop, 0)))
  do e = 1, 2
    probe(dim)%kind = SUBSCRIPT_INTEGER
    probe(dim)%start = from_zero(loop, ends(e))
    element = c_loop_index(loop%handle, a, dim, probe)
  end do
  call shale_loop_end(loop)
  range = c_subscript(SUBSCRIPT_RANGE, from_zero(loop, lower), &
                      from_zero(loop, upper + sign(1, triplet%stride)), triplet%stride)
end function

function subscripts_to_c(loop, a, subscripts) result(converted)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  type(shale_loop_subscript), intent(in) :: subscripts(:)
  type(c_subscript) :: converted(size(subscripts))
  integer :: s, dim, vectors
  logical :: match

  match = count(subscripts%kind /= SUBSCRIPT_NEW_AXIS) == shale_loop_ndim(loop, a)
  if (.not. holds(loop%cx%handle, match .and. all(subscripts%stride /= 0), ERROR_INDEX, &
                  "each dimension needs one subscript, with no stride of 0")) return
  dim = 0
  vectors = 0
  do s = 1, size(subscripts)
    converted(s)%kind = subscripts(s)%kind
    if (subscripts(s)%kind == SUBSCRIPT_NEW_AXIS) cycle
    dim = dim + 1
    if (subscripts(s)%kind == SUBSCRIPT_RANGE) then
      converted(s) = range_to_c(loop, a, dim, subscripts(s))
    else
      converted(s)%start = from_zero(loop, subscripts(s)%lower)
      if (shale_loop_ndim(loop, subscripts(s)%lower) > 0) vectors = vectors + 1
    end if
  end do
  ! C would pair their elements, where Fortran takes every combination.
  if (vectors > 1) &
    call c_raise(loop%cx%handle, ERROR_INDEX, to_c("only one subscript may be a vector"))
end function

type(shale_array) function shale_loop_index(loop, a, subscripts)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  type(shale_loop_subscript), intent(in) :: subscripts(:)
  shale_loop_index = c_loop_index(loop%handle, a, size(subscripts), &
                                  subscripts_to_c(loop, a, subscripts))
end function

subroutine shale_loop_assign(loop, a, subscripts, value)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a, value
  type(shale_loop_subscript), intent(in) :: subscripts(:)
  call discard(c_loop_assign(loop%handle, a, size(subscripts), &
                             subscripts_to_c(loop, a, subscripts), value))
end subroutine

! ---- In the body: arrays ----

integer function shale_loop_ndim(loop, a)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  shale_loop_ndim = c_loop_ndim(loop%handle, a)
end function

type(shale_array) function shale_loop_extent(loop, a, dim) result(extent)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  integer, intent(in) :: dim
  extent%context = loop%cx%handle
  if (holds(loop%cx%handle, dim >= 1, ERROR_AXIS, "dim counts from 1")) &
    extent = c_loop_extent(loop%handle, a, dim - 1)
end function

type(shale_array) function shale_loop_transpose(loop, a)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a
  shale_loop_transpose = c_loop_transpose(loop%handle, a)
end function

! The first dimension is filled first.
type(shale_array) function shale_loop_reshape(loop, a, extents) result(view)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a, extents(:)
  view = c_loop_reshape(loop%handle, a, size(extents), extents(size(extents):1:-1))
  view = shale_loop_transpose(loop, view)
end function

type(shale_array) function shale_loop_empty(loop, type, extents)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: type
  type(shale_array), intent(in) :: extents(:)
  shale_loop_empty = c_loop_empty(loop%handle, size(extents), extents, type)
end function

! A place counts from 1, and in array element order if there are no `dims`.
type(shale_array) function shale_loop_reduce(loop, name, a, dims) result(reduced)
  type(shale_loop), intent(in) :: loop
  character(*), intent(in) :: name
  type(shale_array), intent(in) :: a
  integer, intent(in), optional :: dims(:)
  integer(c_int), allocatable :: axes(:)
  logical :: is_place

  is_place = name == "argmax" .or. name == "argmin"
  allocate (axes(0))
  if (present(dims)) axes = dims - 1
  reduced = a
  if (.not. holds(loop%cx%handle, all(axes >= 0), ERROR_AXIS, "dims count from 1")) return
  if (is_place .and. size(axes) == 0) then
    if (shale_loop_ndim(loop, a) > 1) reduced = shale_loop_transpose(loop, a)
  end if
  reduced = c_loop_reduce(loop%handle, to_c(name), reduced, size(axes), axes)
  if (is_place) reduced = shale_loop_hold(loop, reduced + 1)
end function

type(shale_array) function shale_loop_matmul(loop, a, b)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: a, b
  shale_loop_matmul = c_loop_matmul(loop%handle, a, b)
end function

! ---- In the body: control ----

subroutine shale_loop_if(loop, condition)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: condition
  call discard(c_loop_if(loop%handle, condition))
end subroutine

type(shale_array) function shale_loop_for(loop, first, last, step)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: first, last
  type(shale_array), intent(in), optional :: step
  type(shale_array) :: by, beyond
  by = wide(loop, 1)
  if (present(step)) by = step
  beyond = last + shale_where(shale_less(by, wide(loop, 0)), wide(loop, -1), wide(loop, 1))
  shale_loop_for = c_loop_for(loop%handle, first, beyond, by)
end function

subroutine shale_loop_end(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_end(loop%handle))
end subroutine

subroutine shale_loop_else(loop)
  type(shale_loop), intent(in) :: loop
  call discard(c_loop_else(loop%handle))
end subroutine

integer function shale_loop_depth(loop)
  type(shale_loop), intent(in) :: loop
  shale_loop_depth = c_loop_depth(loop%handle)
end function

subroutine shale_loop_leave(loop, depth, condition)
  type(shale_loop), intent(in) :: loop
  integer, intent(in) :: depth
  type(shale_array), intent(in) :: condition
  call discard(c_loop_leave(loop%handle, depth, condition))
end subroutine

subroutine shale_loop_require(loop, condition)
  type(shale_loop), intent(in) :: loop
  type(shale_array), intent(in) :: condition
  call discard(c_loop_require(loop%handle, condition))
end subroutine
