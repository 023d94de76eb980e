! The functions of shale.h that shale.f90 calls.
interface
  type(c_ptr) function c_open(comm, mesh) bind(c, name="shale_fortran_open")
    import
    integer(c_int), value :: comm
    character(kind=c_char), intent(in) :: mesh(*)
  end function

  integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
    import
    type(c_ptr), value :: text
  end function

  integer(c_int) function c_set_option(cx, name, value) bind(c, name="shale_set_option")
    import
    type(c_ptr), value :: cx
    character(kind=c_char), intent(in) :: name(*), value(*)
  end function

  integer(c_int64_t) function c_stat(cx, name) bind(c, name="shale_stat")
    import
    type(c_ptr), value :: cx
    character(kind=c_char), intent(in) :: name(*)
  end function

  subroutine c_raise(cx, status, message) bind(c, name="shale_raise")
    import
    type(c_ptr), value :: cx
    integer(c_int), value :: status
    character(kind=c_char), intent(in) :: message(*)
  end subroutine

  integer(c_int) function c_once(cx, action, user) bind(c, name="shale_once")
    import
    type(c_ptr), value :: cx, user
    type(c_funptr), value :: action
  end function

  integer(c_int) function c_seterr(cx, raised) bind(c, name="shale_seterr")
    import
    type(c_ptr), value :: cx
    integer(c_int), value :: raised
  end function

  integer(c_int) function c_geterr(cx) bind(c, name="shale_geterr")
    import
    type(c_ptr), value :: cx
  end function

  subroutine c_set_location(cx, file, line) bind(c, name="shale_set_location")
    import
    type(c_ptr), value :: cx
    character(kind=c_char), intent(in) :: file(*)
    integer(c_int), value :: line
  end subroutine

  type(shale_scope) function c_enter(cx) bind(c, name="shale_enter")
    import
    type(c_ptr), value :: cx
  end function

  subroutine shale_leave(scope) bind(c)
    import
    type(shale_scope), value :: scope
  end subroutine

  subroutine shale_release(a) bind(c)
    import
    type(shale_array), value :: a
  end subroutine

  type(shale_array) function c_adopt(cx, buffer) bind(c, name="shale_adopt")
    import
    type(c_ptr), value :: cx
    type(c_buffer), intent(in) :: buffer
  end function

  integer(c_int) function c_halo_start(a, periodic) bind(c, name="shale_halo_start")
    import
    type(shale_array), value :: a
    logical(c_bool), intent(in) :: periodic(*)
  end function

  type(shale_array) function c_scalar(cx, value) bind(c, name="shale_scalar")
    import
    type(c_ptr), value :: cx
    real(c_double), value :: value
  end function

  type(shale_array) function c_scalar_int(cx, value) bind(c, name="shale_scalar_int")
    import
    type(c_ptr), value :: cx
    integer(c_int64_t), value :: value
  end function

  type(shale_array) function c_zeros(cx, type, ndim, shape) bind(c, name="shale_zeros")
    import
    type(c_ptr), value :: cx
    integer(c_int), value :: type, ndim
    integer(c_int64_t), intent(in) :: shape(*)
  end function

  type(c_ptr) function c_shape(a) bind(c, name="shale_shape")
    import
    type(shale_array), value :: a
  end function

  type(shale_array) function c_view(a, ndim, shape, start, count, terms) bind(c, name="shale_view")
    import
    type(shale_array), value :: a
    integer(c_int), value :: ndim, count
    integer(c_int64_t), intent(in) :: shape(*), start(*)
    type(c_term), intent(in) :: terms(*)
  end function

  integer(c_int) function c_assign(target, value) bind(c, name="shale_assign")
    import
    type(shale_array), value :: target, value
  end function

  type(shale_array) function shale_astype(a, type) bind(c)
    import
    type(shale_array), value :: a
    integer(c_int), value :: type
  end function

  type(shale_array) function shale_where(condition, a, b) bind(c)
    import
    type(shale_array), value :: condition, a, b
  end function

  type(shale_array) function c_floor_divide(a, b) bind(c, name="shale_floor_divide")
    import
    type(shale_array), value :: a, b
  end function

  type(shale_array) function c_shard(a, spec) bind(c, name="shale_shard")
    import
    type(shale_array), value :: a
    character(kind=c_char), intent(in) :: spec(*)
  end function

  integer(c_int) function c_eval(cx, count, arrays) bind(c, name="shale_eval")
    import
    type(c_ptr), value :: cx
    integer(c_int), value :: count
    type(shale_array), intent(in) :: arrays(*)
  end function

  real(c_double) function shale_item(a) bind(c)
    import
    type(shale_array), value :: a
  end function

  type(shale_array) function c_load(cx, path, spec) bind(c, name="shale_load")
    import
    type(c_ptr), value :: cx, spec
    character(kind=c_char), intent(in) :: path(*)
  end function

  integer(c_int) function c_save(a, path) bind(c, name="shale_save")
    import
    type(shale_array), value :: a
    character(kind=c_char), intent(in) :: path(*)
  end function

  type(c_ptr) function c_compile(cx, count, examples, scalar_count, trace, user) &
    bind(c, name="shale_compile")
    import
    type(c_ptr), value :: cx, user
    integer(c_int), value :: count, scalar_count
    type(shale_array), intent(in) :: examples(*)
    type(c_funptr), value :: trace
  end function

  integer(c_int) function c_call(f, arrays, scalars, results) bind(c, name="shale_call")
    import
    type(c_ptr), value :: f, scalars, results
    type(shale_array), intent(in) :: arrays(*)
  end function

  type(shale_array) function c_keep(a) bind(c, name="shale_keep")
    import
    type(shale_array), value :: a
  end function

  type(shale_array) function c_sum(a, options) bind(c, name="shale_sum")
    import
    type(shale_array), value :: a
    type(c_reduce_options), intent(in) :: options
  end function

  type(shale_array) function c_max(a, options) bind(c, name="shale_max")
    import
    type(shale_array), value :: a
    type(c_reduce_options), intent(in) :: options
  end function

  type(shale_array) function c_min(a, options) bind(c, name="shale_min")
    import
    type(shale_array), value :: a
    type(c_reduce_options), intent(in) :: options
  end function

  type(shale_array) function c_norm(a, options) bind(c, name="shale_norm")
    import
    type(shale_array), value :: a
    type(c_reduce_options), intent(in) :: options
  end function

  integer(c_int) function c_close(handle) bind(c, name="shale_close")
    import
    type(c_ptr), value :: handle
  end function

  integer(c_int) function c_rank(handle) bind(c, name="shale_rank")
    import
    type(c_ptr), value :: handle
  end function

  integer(c_int) function c_size(handle) bind(c, name="shale_size")
    import
    type(c_ptr), value :: handle
  end function

  integer(c_int) function c_error(handle) bind(c, name="shale_error")
    import
    type(c_ptr), value :: handle
  end function

  integer(c_int) function c_result_count(handle) bind(c, name="shale_function_result_count")
    import
    type(c_ptr), value :: handle
  end function

  type(c_ptr) function c_message(handle) bind(c, name="shale_message")
    import
    type(c_ptr), value :: handle
  end function

  type(c_ptr) function c_function_plan(handle) bind(c, name="shale_function_plan")
    import
    type(c_ptr), value :: handle
  end function

  subroutine c_clear(handle) bind(c, name="shale_clear")
    import
    type(c_ptr), value :: handle
  end subroutine

  subroutine c_function_free(handle) bind(c, name="shale_function_free")
    import
    type(c_ptr), value :: handle
  end subroutine

  integer(c_int) function c_ndim(a) bind(c, name="shale_ndim")
    import
    type(shale_array), value :: a
  end function

  integer(c_int) function c_dtype(a) bind(c, name="shale_dtype")
    import
    type(shale_array), value :: a
  end function

  integer(c_int) function c_map(a, read_only, buffer) bind(c, name="shale_map")
    import
    type(shale_array), value :: a
    logical(c_bool), value :: read_only
    type(c_buffer), intent(inout) :: buffer
  end function

  integer(c_int) function c_unmap(a) bind(c, name="shale_unmap")
    import
    type(shale_array), value :: a
  end function

  integer(c_int) function c_halo_finish(a) bind(c, name="shale_halo_finish")
    import
    type(shale_array), value :: a
  end function
end interface
