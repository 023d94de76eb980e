! A host code hands its pressure solve to Shale, and keeps its communicator, cuts and memory.
!
! Six ranks of the job form a 3 x 2 grid with unequal blocks. Fields have a ghost cell on each side
! and padding, all NaN. The edge of the domain is held at 0.
!
!     mpifort cg.f90 $(pkg-config --cflags --libs shale-fortran) -o cg
!     mpirun -n 7 ./cg
module pressure
  use, intrinsic :: iso_c_binding, only: c_loc, dp => c_double
  use mpi_f08, only: MPI_Comm
  use shale
  implicit none

  integer, parameter :: rows = 11, columns = 7

contains

  ! The inside of a field, moved by i rows and j columns.
  type(shale_array) function inside(field, i, j)
    type(shale_array), intent(in) :: field
    integer, intent(in) :: i, j
    inside = shale_section(field, [2 + i, 2 + j], [rows - 1 + i, columns - 1 + j])
  end function

  ! One iteration of conjugate gradients. The scalar is r . r, which it updates.
  subroutine iteration(fields, scalars, results)
    type(shale_array), intent(in) :: fields(:), scalars(:)
    type(shale_array), allocatable, intent(out) :: results(:)
    type(shale_array) :: x, r, p, q, alpha, now

    x = inside(fields(1), 0, 0)
    r = inside(fields(2), 0, 0)
    p = inside(fields(3), 0, 0)
    q = 4.0_dp * p - (inside(fields(3), -1, 0) + inside(fields(3), 1, 0) + &
                      inside(fields(3), 0, -1) + inside(fields(3), 0, 1))
    alpha = scalars(1) / shale_vdot(p, q)
    call shale_assign(r, r - alpha * q)
    now = shale_vdot(r, r)
    call shale_assign(x, x + alpha * p)
    call shale_assign(p, r + now / scalars(1) * p)
    call shale_assign(scalars(1), now)
    allocate (results(0))
  end subroutine

  ! `memory` holds the solution, which starts as 0, the right-hand side, and one more field.
  subroutine solve(grid, memory, first, extent, status)
    type(MPI_Comm), intent(in) :: grid
    real(dp), intent(inout), contiguous, target :: memory(0:, 0:, :)
    integer, intent(in) :: first(2), extent(2)
    integer, intent(out) :: status
    type(shale_context) :: cx
    type(shale_array) :: fields(3)
    type(shale_function) :: step
    real(dp) :: rr(1)
    integer :: f, count

    cx = shale_open(grid)
    do f = 1, 3
      fields(f) = shale_adopt(cx, c_loc(memory(1, 1, f)), SHALE_FLOAT64, [rows, columns], first, &
                              extent, shape(memory(:, :, f)), ghosts=[1, 1])
    end do
    step = shale_compile(cx, iteration, fields, scalar_count=1)

    call shale_assign(fields(3), fields(2))
    rr = shale_item(shale_vdot(fields(2), fields(2)))
    do count = 0, 99
      if (.not. shale_ok(cx)) exit
      if (rr(1) <= 1e-22_dp) exit
      call shale_call(step, fields, rr)
    end do

    if (shale_rank(cx) == 0) then
      if (shale_ok(cx)) print "(a, /, a, i0)", shale_function_plan(step), "iterations: ", count
      if (.not. shale_ok(cx)) print "(a)", shale_message(cx)
    end if
    call shale_close(cx, status)
  end subroutine

end module

program cg
  use, intrinsic :: ieee_arithmetic
  use mpi_f08
  use pressure
  implicit none

  integer, parameter :: row_cuts(0:3) = [0, 5, 6, rows], column_cuts(0:2) = [0, 4, columns]
  type(MPI_Comm) :: grid
  integer :: thread_level, ranks, status = 0

  call MPI_Init_thread(MPI_THREAD_FUNNELED, thread_level)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks < 6) error stop "this example needs 6 ranks or more"
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [3, 2], [.false., .false.], .false., grid)
  if (grid /= MPI_COMM_NULL) then
    call host()
    call MPI_Comm_free(grid)
  end if
  call MPI_Finalize()
  if (status /= 0) error stop 1

contains

  logical function is_inside(i, j)
    integer, intent(in) :: i, j
    is_inside = i > 1 .and. i < rows .and. j > 1 .and. j < columns
  end function

  real(dp) function exact(i, j)
    integer, intent(in) :: i, j
    exact = merge(sin(i + 2.0_dp * j), 0.0_dp, is_inside(i, j))
  end function

  real(dp) function source(i, j)
    integer, intent(in) :: i, j
    source = 4 * exact(i, j) - exact(i - 1, j) - exact(i + 1, j) - exact(i, j - 1) - exact(i, j + 1)
    if (.not. is_inside(i, j)) source = 0
  end function

  subroutine host()
    integer, parameter :: padding = 2
    real(dp), allocatable, target :: memory(:, :, :)
    real(dp) :: totals(2)
    integer :: rank, at(2), before(2), n(2), i, j

    call MPI_Comm_rank(grid, rank)
    call MPI_Cart_coords(grid, rank, 2, at)
    before = [row_cuts(at(1)), column_cuts(at(2))]
    n = [row_cuts(at(1) + 1), column_cuts(at(2) + 1)] - before
    allocate (memory(0:n(1) + 1 + padding, 0:n(2) + 1, 3))
    memory = ieee_value(0.0_dp, ieee_quiet_nan)
    do j = 1, n(2)
      do i = 1, n(1)
        memory(i, j, :) = [0.0_dp, source(before(1) + i, before(2) + j), 0.0_dp]
      end do
    end do

    call solve(grid, memory, before + 1, n, status)

    totals(1) = sum([((abs(memory(i, j, 1) - exact(before(1) + i, before(2) + j)), &
                       i=1, n(1)), j=1, n(2))])
    totals(2) = count(.not. ieee_is_nan(memory)) - 3 * product(n)
    call MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_DOUBLE_PRECISION, MPI_SUM, grid)
    if (rank == 0) print "(a, es8.1, /, a, i0)", "error: ", totals(1), &
      "cells written outside the blocks: ", nint(totals(2))
  end subroutine

end program
