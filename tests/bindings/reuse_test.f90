! The Fortran module's calls for a simulation, on one rank.
program reuse_test
  use mpi
  use foxgrid
  implicit none
  type(foxgrid_context) :: context
  type(foxgrid_assembler) :: assembler
  type(foxgrid_matrix) :: a, p
  type(foxgrid_solver) :: solver
  double precision :: x(2), z(2, 2)
  integer :: error, step

  call mpi_init(error)
  call expect(foxgrid_context_create(mpi_comm_world, context, "device=cpu") == foxgrid_ok, 1)

  ! The rows are (2, -1) and (-1, 4), and the second comes first.
  call expect(foxgrid_matrix_from_csr(context, [1, 3, 5], [1, 2, 1, 2], [-1d0, 4d0, 2d0, -1d0], a, rows=[2]) &
      == foxgrid_bad_input, 2)
  call expect(foxgrid_matrix_from_csr(context, [1, 3, 5], [1, 2, 1, 2], [-1d0, 4d0, 2d0, -1d0], a, rows=[2, 1]) == 0, 3)
  call expect(foxgrid_solver_create(a, solver, "precond=jacobi") == 0, 4)
  call expect(foxgrid_precondition(solver, [1d0, 1d0], x) == 0, 5)
  call expect(all(x == [0.25d0, 0.5d0]), 6)
  call expect(foxgrid_matrix_set_values(a, [-2d0, 8d0, 4d0, -2d0]) == 0, 7)
  call expect(foxgrid_solver_update(solver, a, foxgrid_reuse_rebuild) == 0, 8)
  call expect(foxgrid_solver_last_reuse(solver) == foxgrid_reuse_rebuild, 9)
  call expect(foxgrid_solve(solver, [14d0, 0d0], x) == 0, 10)
  call expect(all(abs(x - [2, 1]) < 1d-7), 11)
  call expect(foxgrid_set_tolerances(solver, 1d-12, max_iterations=0) == 0, 12)
  call expect(foxgrid_solve(solver, [1d0, 0d0], x) == foxgrid_not_converged, 13)
  call foxgrid_destroy(solver)

  call expect(foxgrid_assembler_create(context, [2, 1], assembler) == 0, 14)
  do step = 1, 2
    call foxgrid_assembler_clear(assembler)
    call foxgrid_add_element(assembler, [1, 2], step * reshape([1d0, 0d0, 0d0, 2d0], [2, 2]))
    call expect(foxgrid_assemble(assembler, p) == 0, 15)
    if (step == 1) call expect(foxgrid_solver_create(a, solver, preconditioner=p) == 0, 16)
    call expect(foxgrid_solver_update_preconditioner(solver, p) == 0, 17)
    call expect(foxgrid_precondition(solver, reshape([4d0, 4d0, 8d0, 0d0], [2, 2]), z) == 0, 18)
    call expect(all(step * z == reshape([2, 4, 4, 0], [2, 2])), 19)
    call foxgrid_destroy(p)
  end do
  call foxgrid_destroy(solver)

  call expect(foxgrid_set_supports(a, [1], [0d0]) == 0, 20)
  call expect(foxgrid_solver_create(a, solver) == 0, 21)
  call expect(foxgrid_set_support_values(solver, [4d0]) == 0, 22)
  call expect(foxgrid_solve(solver, [0d0, 0d0], x) == 0, 23)
  call expect(all(abs(x - [1, 4]) < 1d-7), 24)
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
