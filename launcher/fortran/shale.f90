! Shale for Fortran 2008. shale.h says what each procedure means and whether it communicates.
!
! Dimensions come in the order of their declaration, and subscripts and `dim` count from 1. Errors
! stick to the context, so where C returns a status this module has a subroutine.
module shale
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm
  implicit none
  private

  public :: shale_open, shale_close, shale_rank, shale_size, shale_set_option, shale_stat, &
            shale_ok, shale_error, shale_message, shale_clear, shale_set_location, &
            shale_once, shale_action, shale_seterr, shale_geterr, &
            shale_enter, shale_leave, shale_keep, shale_release, &
            shale_adopt, shale_map, shale_unmap, shale_halo_start, shale_halo_finish, &
            shale_scalar, shale_zeros, shale_shape, shale_section, shale_assign, shale_astype, &
            shale_sum, shale_max, shale_min, shale_norm, shale_where, &
            shale_shard, shale_eval, shale_item, shale_load, shale_save, &
            shale_traced, shale_compile, shale_call, shale_function_plan, shale_function_free, &
            operator(+), operator(-), operator(*), operator(/), operator(**)

  integer, parameter, public :: SHALE_MAX_DIMS = 12, SHALE_MAX_ARGUMENTS = 64
  integer, parameter, public :: SHALE_BOOL = 0, SHALE_INT8 = 1, SHALE_INT16 = 2, SHALE_INT32 = 3, &
                                SHALE_INT64 = 4, SHALE_FLOAT32 = 11, SHALE_FLOAT64 = 12, &
                                SHALE_COMPLEX64 = 13, SHALE_COMPLEX128 = 14
  integer, parameter, public :: SHALE_FLOAT_DIVIDE = 1, SHALE_FLOAT_OVER = 2, &
                                SHALE_FLOAT_UNDER = 4, SHALE_FLOAT_INVALID = 8, SHALE_FLOAT_ALL = 15

  ! `handle` is C's pointer, for programs in both languages.
  type, public :: shale_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public :: shale_function
    type(c_ptr) :: handle = c_null_ptr
    type(shale_context), private :: cx
    integer, private :: array_count = 0, scalar_count = 0
  end type

  type, bind(c), public :: shale_array
    type(c_ptr) :: context = c_null_ptr
    integer(c_int32_t) :: slot = 0, generation = 0
  end type

  type, bind(c), public :: shale_scope
    type(c_ptr) :: context = c_null_ptr
    integer(c_int64_t) :: mark = 0
  end type

  ! ---- C's side ----

  integer(c_int), parameter :: ERROR_VALUE = 1, ERROR_TYPE = 2, ERROR_INDEX = 3, ERROR_AXIS = 4

  type, bind(c) :: c_buffer
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0, ndim = 0
    integer(c_int64_t), dimension(SHALE_MAX_DIMS) :: shape = 0, offset = 0, extent = 0, &
                                                     strides = 0, ghosts = 0
    logical(c_bool) :: read_only = .false.
    type(c_funptr) :: release = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
  end type

  type, bind(c) :: c_term
    integer(c_int) :: axis, view_axis
    integer(c_int64_t) :: step
  end type

  type, bind(c) :: c_reduce_options
    integer(c_int) :: axis_count = 0
    type(c_ptr) :: axes = c_null_ptr
    logical(c_bool) :: keepdims = .false.
    integer(c_int) :: dtype = 0
    logical(c_bool) :: has_dtype = .false.
    type(shale_array) :: initial, where
    real(c_double) :: ddof = 0
  end type

  abstract interface
    ! Records a function's work. It may leave `results` unallocated.
    subroutine shale_traced(arrays, scalars, results)
      import
      type(shale_array), intent(in) :: arrays(:), scalars(:)
      type(shale_array), allocatable, intent(out) :: results(:)
    end subroutine

    integer function shale_action()
    end function
  end interface

  include "functions.inc"
  include "interfaces.inc"
  include "loop_interfaces.inc"

  interface shale_open
    procedure open_comm, open_integer
  end interface

  interface shale_scalar
    procedure real_scalar, integer_scalar
  end interface

  interface operator(+)
    procedure shale_add, add_real, real_add, add_integer, integer_add
  end interface

  interface operator(-)
    procedure shale_subtract, subtract_real, real_subtract, subtract_integer, integer_subtract, &
      shale_negative
  end interface

  interface operator(*)
    procedure shale_multiply, multiply_real, real_multiply, multiply_integer, integer_multiply
  end interface

  interface operator(/)
    procedure shale_divide, divide_real, real_divide
  end interface

  interface operator(**)
    procedure shale_power, power_real, power_integer
  end interface

  type :: tracing
    procedure(shale_traced), pointer, nopass :: trace
    integer :: array_count, scalar_count
  end type

  type :: acting
    procedure(shale_action), pointer, nopass :: action
  end type

contains

  ! ---- Between the languages ----

  ! Trailing blanks are a Fortran string's padding.
  function to_c(text)
    character(*), intent(in), optional :: text
    character(:), allocatable :: to_c
    to_c = c_null_char
    if (present(text)) to_c = trim(text)//c_null_char
  end function

  function from_c(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(pointer, letters, [c_strlen(pointer)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

  ! The context holds the status too.
  subroutine discard(status)
    integer(c_int), intent(in) :: status
    if (status /= 0) return
  end subroutine

  ! Whether `condition` holds. If not, that is the context's error.
  logical function holds(context, condition, status, message)
    type(c_ptr), intent(in) :: context
    logical, intent(in) :: condition
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: message
    holds = condition
    if (.not. holds) call c_raise(context, status, to_c(message))
  end function

  ! ---- Contexts ----

  type(shale_context) function open_integer(comm, mesh) result(cx)
    integer, intent(in) :: comm
    character(*), intent(in), optional :: mesh
    cx%handle = c_open(comm, to_c(mesh))
  end function

  type(shale_context) function open_comm(comm, mesh) result(cx)
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in), optional :: mesh
    cx = open_integer(comm%MPI_VAL, mesh)
  end function

  subroutine shale_close(cx, status)
    type(shale_context), intent(inout) :: cx
    integer, intent(out), optional :: status
    integer :: first_error
    first_error = c_close(cx%handle)
    cx%handle = c_null_ptr
    if (present(status)) status = first_error
  end subroutine

  integer function shale_rank(cx)
    type(shale_context), intent(in) :: cx
    shale_rank = c_rank(cx%handle)
  end function

  integer function shale_size(cx)
    type(shale_context), intent(in) :: cx
    shale_size = c_size(cx%handle)
  end function

  subroutine shale_set_option(cx, name, value)
    type(shale_context), intent(in) :: cx
    character(*), intent(in) :: name, value
    call discard(c_set_option(cx%handle, to_c(name), to_c(value)))
  end subroutine

  integer(c_int64_t) function shale_stat(cx, name)
    type(shale_context), intent(in) :: cx
    character(*), intent(in) :: name
    shale_stat = c_stat(cx%handle, to_c(name))
  end function

  integer(c_int) function act_from_c(user) bind(c, name="")
    type(c_ptr), value :: user
    type(acting), pointer :: job
    call c_f_pointer(user, job)
    act_from_c = job%action()
  end function

  integer function shale_once(cx, action)
    type(shale_context), intent(in) :: cx
    procedure(shale_action) :: action
    type(acting), target :: job
    job%action => action
    shale_once = c_once(cx%handle, c_funloc(act_from_c), c_loc(job))
  end function

  ! ---- Errors ----

  logical function shale_ok(cx)
    type(shale_context), intent(in) :: cx
    shale_ok = c_error(cx%handle) == 0
  end function

  integer function shale_error(cx)
    type(shale_context), intent(in) :: cx
    shale_error = c_error(cx%handle)
  end function

  function shale_message(cx)
    type(shale_context), intent(in) :: cx
    character(:), allocatable :: shale_message
    shale_message = from_c(c_message(cx%handle))
  end function

  subroutine shale_clear(cx)
    type(shale_context), intent(in) :: cx
    call c_clear(cx%handle)
  end subroutine

  ! `raised` is a sum of SHALE_FLOAT_ constants.
  subroutine shale_seterr(cx, raised)
    type(shale_context), intent(in) :: cx
    integer, intent(in) :: raised
    call discard(c_seterr(cx%handle, raised))
  end subroutine

  integer function shale_geterr(cx)
    type(shale_context), intent(in) :: cx
    shale_geterr = c_geterr(cx%handle)
  end function

  subroutine shale_set_location(cx, file, line)
    type(shale_context), intent(in) :: cx
    character(*), intent(in) :: file
    integer, intent(in) :: line
    call c_set_location(cx%handle, to_c(file), line)
  end subroutine

  ! ---- Lifetimes ----

  type(shale_scope) function shale_enter(cx)
    type(shale_context), intent(in) :: cx
    shale_enter = c_enter(cx%handle)
  end function

  subroutine shale_keep(a)
    type(shale_array), intent(inout) :: a
    a = c_keep(a)
  end subroutine

  ! ---- The caller's buffers ----

  ! `data` is c_loc of the block's first element, which has the subscripts `first` in an array of
  ! `global_shape`. `storage_shape` is the local array's shape, with ghost cells and padding.
  type(shale_array) function shale_adopt(cx, data, type, global_shape, first, extent, &
                                         storage_shape, ghosts, read_only) result(a)
    type(shale_context), intent(in) :: cx
    type(c_ptr), intent(in) :: data
    integer, intent(in) :: type, global_shape(:), first(:), extent(:), storage_shape(:)
    integer, intent(in), optional :: ghosts(:)
    logical, intent(in), optional :: read_only
    type(c_buffer) :: buffer
    integer :: n, d
    logical :: match

    n = size(global_shape)
    match = n <= SHALE_MAX_DIMS .and. all([size(first), size(extent), size(storage_shape)] == n)
    if (present(ghosts)) match = match .and. size(ghosts) == n
    a%context = cx%handle
    if (.not. holds(cx%handle, match, ERROR_VALUE, &
                    "shale_adopt's lists must have one length, of at most 12")) return
    buffer%data = data
    buffer%type = type
    buffer%ndim = n
    buffer%shape(:n) = global_shape
    buffer%offset(:n) = first - 1
    buffer%extent(:n) = extent
    buffer%strides(:n) = [(product(int(storage_shape(:d - 1), c_int64_t)), d=1, n)]
    if (present(ghosts)) buffer%ghosts(:n) = ghosts
    if (present(read_only)) buffer%read_only = read_only
    a = c_adopt(cx%handle, buffer)
  end function

  ! Lends this rank's block until shale_unmap. Its first element is at `data`, and has the subscripts
  ! `first`. The strides are in elements; an array that Shale made is contiguous in its last.
  subroutine shale_map(a, data, first, extent, strides, read_only)
    type(shale_array), intent(in) :: a
    type(c_ptr), intent(out) :: data
    integer(c_int64_t), allocatable, intent(out) :: first(:), extent(:), strides(:)
    logical, intent(in), optional :: read_only
    type(c_buffer) :: buffer
    logical(c_bool) :: only_reads
    only_reads = .false.
    if (present(read_only)) only_reads = read_only
    if (c_map(a, only_reads, buffer) /= 0) buffer = c_buffer()
    data = buffer%data
    first = buffer%offset(:buffer%ndim) + 1
    extent = buffer%extent(:buffer%ndim)
    strides = buffer%strides(:buffer%ndim)
  end subroutine

  subroutine shale_unmap(a)
    type(shale_array), intent(in) :: a
    call discard(c_unmap(a))
  end subroutine

  subroutine shale_halo_start(a, periodic)
    type(shale_array), intent(in) :: a
    logical, intent(in), optional :: periodic(:)
    logical(c_bool) :: wraps(SHALE_MAX_DIMS)
    wraps = .false.
    if (present(periodic)) then
      if (.not. holds(a%context, size(periodic) == c_ndim(a), ERROR_VALUE, &
                      "periodic needs an entry for each dimension")) return
      wraps(:size(periodic)) = periodic
    end if
    call discard(c_halo_start(a, wraps))
  end subroutine

  subroutine shale_halo_finish(a)
    type(shale_array), intent(in) :: a
    call discard(c_halo_finish(a))
  end subroutine

  ! ---- Arrays ----

  type(shale_array) function real_scalar(cx, value)
    type(shale_context), intent(in) :: cx
    real(c_double), intent(in) :: value
    real_scalar = c_scalar(cx%handle, value)
  end function

  type(shale_array) function integer_scalar(cx, value)
    type(shale_context), intent(in) :: cx
    integer, intent(in) :: value
    integer_scalar = c_scalar_int(cx%handle, int(value, c_int64_t))
  end function

  type(shale_array) function shale_zeros(cx, type, shape)
    type(shale_context), intent(in) :: cx
    integer, intent(in) :: type, shape(:)
    shale_zeros = c_zeros(cx%handle, type, size(shape), int(shape, c_int64_t))
  end function

  ! Empty after an error.
  function shale_shape(a) result(extents)
    type(shale_array), intent(in) :: a
    integer(c_int64_t), allocatable :: extents(:)
    integer(c_int64_t), pointer :: stored(:)
    type(c_ptr) :: pointer
    pointer = c_shape(a)
    allocate (extents(0))
    if (.not. c_associated(pointer)) return
    call c_f_pointer(pointer, stored, [c_ndim(a)])
    extents = stored
  end function

  ! The view a(lower(1):upper(1):stride(1), lower(2):upper(2):stride(2), ...).
  type(shale_array) function shale_section(a, lower, upper, stride) result(section)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: lower(:), upper(:)
    integer, intent(in), optional :: stride(:)
    integer(c_int64_t) :: steps(size(lower))
    integer :: n, d
    logical :: match

    n = size(lower)
    match = n == c_ndim(a) .and. size(upper) == n
    if (present(stride)) match = match .and. size(stride) == n .and. all(stride /= 0)
    section%context = a%context
    if (.not. holds(a%context, match, ERROR_INDEX, &
                    "a section needs two bounds, and no stride of 0, for each dimension")) return
    steps = 1
    if (present(stride)) steps = stride
    section = c_view(a, n, max((steps + upper - lower) / steps, 0_c_int64_t), &
                     int(lower, c_int64_t) - 1, n, [(c_term(d - 1, d - 1, steps(d)), d=1, n)])
  end function

  subroutine shale_assign(target, value)
    type(shale_array), intent(in) :: target, value
    call discard(c_assign(target, value))
  end subroutine

  type(shale_array) function shale_shard(a, spec)
    type(shale_array), intent(in) :: a
    character(*), intent(in) :: spec
    shale_shard = c_shard(a, to_c(spec))
  end function

  subroutine shale_eval(cx, arrays)
    type(shale_context), intent(in) :: cx
    type(shale_array), intent(in) :: arrays(:)
    call discard(c_eval(cx%handle, size(arrays), arrays))
  end subroutine

  type(shale_array) function shale_load(cx, path)
    type(shale_context), intent(in) :: cx
    character(*), intent(in) :: path
    shale_load = c_load(cx%handle, to_c(path), c_null_ptr)
  end function

  subroutine shale_save(a, path)
    type(shale_array), intent(in) :: a
    character(*), intent(in) :: path
    call discard(c_save(a, to_c(path)))
  end subroutine

  ! ---- Reductions, over all dimensions or along `dim` ----

  type(shale_array) function reduce_along(c_reduce, a, dim) result(reduced)
    procedure(c_sum) :: c_reduce
    type(shale_array), intent(in) :: a
    integer, intent(in), optional :: dim
    integer(c_int), target :: axis
    type(c_reduce_options) :: options
    reduced%context = a%context
    if (present(dim)) then
      if (.not. holds(a%context, dim >= 1, ERROR_AXIS, "dim counts from 1")) return
      axis = dim - 1
      options%axis_count = 1
      options%axes = c_loc(axis)
    end if
    reduced = c_reduce(a, options)
  end function

  type(shale_array) function shale_sum(a, dim)
    type(shale_array), intent(in) :: a
    integer, intent(in), optional :: dim
    shale_sum = reduce_along(c_sum, a, dim)
  end function

  type(shale_array) function shale_max(a, dim)
    type(shale_array), intent(in) :: a
    integer, intent(in), optional :: dim
    shale_max = reduce_along(c_max, a, dim)
  end function

  type(shale_array) function shale_min(a, dim)
    type(shale_array), intent(in) :: a
    integer, intent(in), optional :: dim
    shale_min = reduce_along(c_min, a, dim)
  end function

  type(shale_array) function shale_norm(a, dim)
    type(shale_array), intent(in) :: a
    integer, intent(in), optional :: dim
    shale_norm = reduce_along(c_norm, a, dim)
  end function

  ! ---- Compiled functions ----

  integer(c_int) function trace_from_c(arrays, scalars, results, user) result(count) &
    bind(c, name="")
    type(shale_array), intent(in) :: arrays(*), scalars(*)
    type(shale_array), intent(inout) :: results(SHALE_MAX_ARGUMENTS)
    type(c_ptr), value :: user
    type(tracing), pointer :: job
    type(shale_array), allocatable :: made(:)
    call c_f_pointer(user, job)
    call job%trace(arrays(:job%array_count), scalars(:job%scalar_count), made)
    count = 0
    if (allocated(made)) count = size(made)
    if (count > 0 .and. count <= SHALE_MAX_ARGUMENTS) results(:count) = made
  end function

  type(shale_function) function shale_compile(cx, trace, examples, scalar_count) result(f)
    type(shale_context), intent(in) :: cx
    procedure(shale_traced) :: trace
    type(shale_array), intent(in) :: examples(:)
    integer, intent(in), optional :: scalar_count
    type(tracing), target :: job
    f%cx = cx
    f%array_count = size(examples)
    if (present(scalar_count)) f%scalar_count = scalar_count
    job = tracing(trace, f%array_count, f%scalar_count)
    f%handle = c_compile(cx%handle, f%array_count, examples, f%scalar_count, &
                         c_funloc(trace_from_c), c_loc(job))
  end function

  subroutine shale_call(f, arrays, scalars, results)
    type(shale_function), intent(in) :: f
    type(shale_array), intent(in) :: arrays(:)
    real(c_double), intent(inout), contiguous, target, optional :: scalars(:)
    type(shale_array), intent(out), contiguous, target, optional :: results(:)
    type(c_ptr) :: c_scalars, c_results
    integer :: scalar_count
    logical :: match

    c_scalars = c_null_ptr
    c_results = c_null_ptr
    scalar_count = 0
    if (present(scalars)) scalar_count = size(scalars)
    match = size(arrays) == f%array_count .and. scalar_count == f%scalar_count
    if (present(results)) then
      match = match .and. size(results) == c_result_count(f%handle)
      if (size(results) > 0) c_results = c_loc(results)
    end if
    if (.not. holds(f%cx%handle, match, ERROR_VALUE, &
                    "the function has other numbers of arrays, scalars or results")) return
    if (scalar_count > 0) c_scalars = c_loc(scalars)
    call discard(c_call(f%handle, arrays, c_scalars, c_results))
  end subroutine

  function shale_function_plan(f)
    type(shale_function), intent(in) :: f
    character(:), allocatable :: shale_function_plan
    shale_function_plan = from_c(c_function_plan(f%handle))
  end function

  subroutine shale_function_free(f)
    type(shale_function), intent(inout) :: f
    call c_function_free(f%handle)
    f%handle = c_null_ptr
  end subroutine

  ! ---- Operators on an array and a number, which takes the array's type ----

  type(shale_array) function add_real(a, x)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    add_real = shale_add(a, c_scalar(a%context, x))
  end function

  type(shale_array) function real_add(x, a)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    real_add = shale_add(c_scalar(a%context, x), a)
  end function

  type(shale_array) function subtract_real(a, x)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    subtract_real = shale_subtract(a, c_scalar(a%context, x))
  end function

  type(shale_array) function real_subtract(x, a)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    real_subtract = shale_subtract(c_scalar(a%context, x), a)
  end function

  type(shale_array) function multiply_real(a, x)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    multiply_real = shale_multiply(a, c_scalar(a%context, x))
  end function

  type(shale_array) function real_multiply(x, a)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    real_multiply = shale_multiply(c_scalar(a%context, x), a)
  end function

  type(shale_array) function divide_real(a, x)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    divide_real = shale_divide(a, c_scalar(a%context, x))
  end function

  type(shale_array) function real_divide(x, a)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    real_divide = shale_divide(c_scalar(a%context, x), a)
  end function

  type(shale_array) function power_real(a, x)
    type(shale_array), intent(in) :: a
    real(c_double), intent(in) :: x
    power_real = shale_power(a, c_scalar(a%context, x))
  end function

  type(shale_array) function power_integer(a, x)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    power_integer = shale_power(a, c_scalar_int(a%context, int(x, c_int64_t)))
  end function

  type(shale_array) function add_integer(a, x)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    add_integer = shale_add(a, c_scalar_int(a%context, int(x, c_int64_t)))
  end function

  type(shale_array) function integer_add(x, a)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    integer_add = shale_add(c_scalar_int(a%context, int(x, c_int64_t)), a)
  end function

  type(shale_array) function subtract_integer(a, x)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    subtract_integer = shale_subtract(a, c_scalar_int(a%context, int(x, c_int64_t)))
  end function

  type(shale_array) function integer_subtract(x, a)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    integer_subtract = shale_subtract(c_scalar_int(a%context, int(x, c_int64_t)), a)
  end function

  type(shale_array) function multiply_integer(a, x)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    multiply_integer = shale_multiply(a, c_scalar_int(a%context, int(x, c_int64_t)))
  end function

  type(shale_array) function integer_multiply(x, a)
    type(shale_array), intent(in) :: a
    integer, intent(in) :: x
    integer_multiply = shale_multiply(c_scalar_int(a%context, int(x, c_int64_t)), a)
  end function

  include "loop.inc"

end module
