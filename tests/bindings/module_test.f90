! The calls of the Fortran module that the example does not make, on one rank.
module callbacks
  use, intrinsic :: iso_c_binding
  implicit none
contains
  subroutine double_it(x, y, data) bind(c)
    real(c_double), intent(in) :: x(*)
    real(c_double), intent(out) :: y(*)
    type(c_ptr), value :: data
    y(1:2) = 2 * x(1:2)
  end subroutine

  integer(c_int) function stop_at_once(iteration, relative_residual, data) bind(c)
    integer(c_int64_t), value :: iteration
    real(c_double), value :: relative_residual
    type(c_ptr), value :: data
    stop_at_once = merge(1, 0, iteration == 0 .and. relative_residual == 1)
  end function
end module

program module_test
  use mpi
  use foxgrid
  use callbacks
  implicit none
  type(foxgrid_context) :: context
  type(foxgrid_assembler) :: assembler
  type(foxgrid_matrix) :: a
  type(foxgrid_solver) :: solver
  type(foxgrid_result) :: outcome
  double precision, parameter :: values(4) = [2, -1, -1, 2]
  double precision :: x(2, 2), force(1)
  integer :: error

  call mpi_init(error)
  call expect(foxgrid_context_create(mpi_comm_world, context, "device=cpu") == foxgrid_ok, 1)

  call expect(foxgrid_matrix_from_csr(context, [1, 3, 6], [1, 2, 1, 2], values, a) == foxgrid_bad_input, 2)
  call expect(foxgrid_matrix_from_csr(context, [1, 3, 5], [1, 2, 1, 3], values, a) == foxgrid_bad_input, 3)
  call expect(index(foxgrid_message(context), "from 1 to 2") > 0, 4)
  call expect(foxgrid_matrix_from_csr(context, [0_8, 2_8, 4_8], [0_8, 1_8, 0_8, 1_8], values, a, base=0) == 0, 5)
  call expect(foxgrid_set_near_null_space(a, reshape([1d0, 1d0], [2, 1])) == 0, 6)
  call expect(foxgrid_set_coordinates(a, reshape([0d0, 1d0], [2, 1])) == 0, 7)
  call expect(foxgrid_set_dofs(a, [1, 3], [1, 1]) == 0, 71)
  call expect(foxgrid_solver_create(a, solver) == foxgrid_bad_input, 72)
  call expect(foxgrid_set_dofs(a, [0_8, 1_8], [0_8, 0_8], base=0) == 0, 73)
  call expect(foxgrid_solver_create(a, solver) == 0, 8)
  x = 0
  call expect(foxgrid_solve(solver, reshape([1d0, 1d0, 3d0, 0d0], [2, 2]), x, outcome) == 0, 9)
  call expect(all(abs(x - reshape([1, 1, 2, 1], [2, 2])) < 1d-9) .and. outcome%iterations == 1, 10)
  call expect(foxgrid_solver_update(solver, a) == 0, 11)
  call foxgrid_set_monitor(solver, stop_at_once, c_null_ptr)
  x = 0
  call expect(foxgrid_solve(solver, [3d0, 0d0], x(:, 1), outcome) == foxgrid_not_converged, 12)
  call expect(outcome%status == foxgrid_interrupted, 13)
  call foxgrid_destroy(solver)

  call expect(foxgrid_set_supports(a, [1], [2d0]) == 0, 14)
  call expect(foxgrid_solver_create(a, solver) == 0, 15)
  call expect(foxgrid_solve(solver, [0d0, 0d0], x(1, :)) == 0, 16)
  call expect(foxgrid_reactions(solver, [0d0, 0d0], x(1, :), force) == 0, 17)
  call expect(abs(force(1) - 3) < 1d-9, 18)
  call foxgrid_destroy(solver)
  call foxgrid_destroy(a)

  ! The rows are (2, 1) and (0, 1).
  call expect(foxgrid_assembler_create(context, 2_8, assembler) == 0, 19)
  call foxgrid_add_element(assembler, [1_8, 2_8], reshape([2d0, 0d0, 1d0, 1d0], [2, 2]))
  call foxgrid_add_element(assembler, [1], load=[3d0], base=0)
  call expect(foxgrid_assemble(assembler, a, x(:, 2)) == 0, 20)
  call expect(foxgrid_solver_create(a, solver, "method=jacobi") == 0, 21)
  call expect(foxgrid_solve(solver, x(:, 2), x(:, 1)) == 0, 22)
  call expect(all(abs(x(:, 1) - [-1.5d0, 3d0]) < 1d-7), 23)
  call foxgrid_destroy(solver)
  call foxgrid_destroy(a)

  call expect(foxgrid_matrix_from_operator(context, 2, double_it, c_null_ptr, a) == 0, 24)
  call expect(foxgrid_solver_create(a, solver) == 0, 25)
  call expect(foxgrid_solve(solver, [4d0, 6d0], x(:, 1)) == 0, 26)
  call expect(all(abs(x(:, 1) - [2, 3]) < 1d-9), 27)
  call foxgrid_destroy(solver)
  call foxgrid_destroy(a)
  call foxgrid_destroy(assembler)
  call foxgrid_destroy(context)
  call mpi_finalize(error)

contains

  subroutine expect(holds, number)
    logical, intent(in) :: holds
    integer, intent(in) :: number
    if (holds) return
    print *, "check", number, "failed: ", foxgrid_message(context)
    error stop
  end subroutine

end program
