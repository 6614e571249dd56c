! A string under a uniform load, -u'' = 8 with both ends held, assembled from its elements.
program string
  use mpi
  use foxgrid
  implicit none
  integer, parameter :: n = 199
  double precision, parameter :: h = 1d0 / (n + 1)
  double precision, parameter :: stiffness(2, 2) = reshape([1, -1, -1, 1] / h, [2, 2])
  type(foxgrid_context) :: context
  type(foxgrid_assembler) :: assembler
  type(foxgrid_matrix) :: a
  type(foxgrid_solver) :: solver
  double precision, allocatable :: b(:), u(:)
  integer :: rank, ranks, element, middle, error

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  allocate(b(n * (rank + 1) / ranks - n * rank / ranks))
  allocate(u(size(b)), source=0d0)

  call check(foxgrid_context_create(mpi_comm_world, context))
  call check(foxgrid_assembler_create(context, n, assembler))
  ! The ends get the number 0, which leaves them out.
  do element = rank, n, ranks
    call foxgrid_add_element(assembler, [element, mod(element + 1, n + 1)], stiffness, [4 * h, 4 * h])
  end do
  call check(foxgrid_assemble(assembler, a, b))
  call check(foxgrid_solver_create(a, solver, "rtol=1e-10"))
  call check(foxgrid_solve(solver, b, u))

  middle = (n + 1) / 2 - n * rank / ranks
  if (middle >= 1 .and. middle <= size(u)) print '(a, f8.6)', "sag ", u(middle)
  call foxgrid_destroy(solver)
  call foxgrid_destroy(a)
  call foxgrid_destroy(assembler)
  call foxgrid_destroy(context)
  call mpi_finalize(error)

contains

  subroutine check(code)
    integer, intent(in) :: code
    if (code == foxgrid_ok) return
    if (rank == 0) print '(a)', foxgrid_message(context)
    call mpi_finalize(error)
    stop 1
  end subroutine

end program
