! The Fortran module, over the C API. foxgrid.h says what each call does. Here arrays know their
! own sizes, and indices count from 1 unless `base` is 0. Arrays whose sizes do not match are refused
! on all ranks, as a count of -1.
module foxgrid
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: foxgrid_context_create, foxgrid_message, foxgrid_destroy
  public :: foxgrid_matrix_from_csr, foxgrid_matrix_from_operator, foxgrid_matrix_set_values
  public :: foxgrid_set_coordinates, foxgrid_set_near_null_space, foxgrid_set_dofs, foxgrid_set_supports
  public :: foxgrid_assembler_create, foxgrid_add_element, foxgrid_assemble, foxgrid_assembler_clear
  public :: foxgrid_solver_create, foxgrid_solver_update, foxgrid_set_monitor
  public :: foxgrid_solver_update_preconditioner, foxgrid_solver_last_reuse
  public :: foxgrid_set_tolerances, foxgrid_set_support_values
  public :: foxgrid_solve, foxgrid_precondition, foxgrid_reactions

  integer, parameter, public :: foxgrid_ok = 0, foxgrid_not_converged = 1, foxgrid_bad_input = 2, &
      foxgrid_machine = 3
  integer, parameter, public :: foxgrid_converged = 0, foxgrid_ran_iterations = 1, &
      foxgrid_max_iterations = 2, foxgrid_stagnated = 3, foxgrid_interrupted = 4, &
      foxgrid_diverged = 5, foxgrid_not_positive_definite = 6, foxgrid_singular = 7, &
      foxgrid_breakdown = 8
  integer, parameter, public :: foxgrid_reuse_auto = 0, foxgrid_reuse_keep = 1, &
      foxgrid_reuse_refresh = 2, foxgrid_reuse_rebuild = 3

  type, abstract :: handle
    type(c_ptr), private :: to = c_null_ptr
  end type
  type, public, extends(handle) :: foxgrid_context
  end type
  type, public, extends(handle) :: foxgrid_matrix
  end type
  type, public, extends(handle) :: foxgrid_assembler
  end type
  type, public, extends(handle) :: foxgrid_solver
  end type

  type, public, bind(c) :: foxgrid_result
    integer(c_int) :: status
    integer(c_int64_t) :: iterations
    real(c_double) :: relative_residual
  end type

  interface foxgrid_matrix_from_csr
    module procedure from_csr_32, from_csr_64
  end interface
  interface foxgrid_set_dofs
    module procedure set_dofs_32, set_dofs_64
  end interface
  interface foxgrid_set_supports
    module procedure set_supports_32, set_supports_64
  end interface
  interface foxgrid_assembler_create
    module procedure assembler_create_32, assembler_create_64, assembler_for_rows_32, assembler_for_rows_64
  end interface
  interface foxgrid_add_element
    module procedure add_element_32, add_element_64
  end interface
  interface foxgrid_solve
    module procedure solve_one, solve_many
  end interface
  interface foxgrid_precondition
    module procedure precondition_one, precondition_many
  end interface
  interface foxgrid_reactions
    module procedure reactions_of_one, reactions_of_many
  end interface

  abstract interface
    subroutine operator_product(x, y, data) bind(c)
      import
      real(c_double), intent(in) :: x(*)
      real(c_double), intent(out) :: y(*)
      type(c_ptr), value :: data
    end subroutine
    integer(c_int) function progress_monitor(iteration, relative_residual, data) bind(c)
      import
      integer(c_int64_t), value :: iteration
      real(c_double), value :: relative_residual
      type(c_ptr), value :: data
    end function
  end interface

  interface
    function c_context_create_fortran(comm, options, context) bind(c, name="foxgrid_context_create_fortran") result(code)
      import
      integer(c_int), value :: comm
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: context
      integer(c_int) :: code
    end function
    function c_message(context) bind(c, name="foxgrid_message") result(text)
      import
      type(c_ptr), value :: context
      type(c_ptr) :: text
    end function
    function c_matrix_from_csr(context, rows, starts, columns, form, values, matrix) &
        bind(c, name="foxgrid_matrix_from_csr") result(code)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: rows
      type(*), intent(in) :: starts(*), columns(*)
      integer(c_int), value :: form
      real(c_double), intent(in) :: values(*)
      type(c_ptr), intent(out) :: matrix
      integer(c_int) :: code
    end function
    function c_matrix_from_listed_rows(context, count, rows, starts, columns, form, values, matrix) &
        bind(c, name="foxgrid_matrix_from_listed_rows") result(code)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: count
      type(*), intent(in) :: rows(*), starts(*), columns(*)
      integer(c_int), value :: form
      real(c_double), intent(in) :: values(*)
      type(c_ptr), intent(out) :: matrix
      integer(c_int) :: code
    end function
    function c_matrix_set_values(handle, count, values) bind(c, name="foxgrid_matrix_set_values") result(code)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: values(*)
      integer(c_int) :: code
    end function
    function c_matrix_from_operator(context, rows, multiply, data, diagonal, matrix) &
        bind(c, name="foxgrid_matrix_from_operator") result(code)
      import
      type(c_ptr), value :: context, data
      integer(c_int64_t), value :: rows
      type(c_funptr), value :: multiply
      real(c_double), intent(in), optional :: diagonal(*)
      type(c_ptr), intent(out) :: matrix
      integer(c_int) :: code
    end function
    function c_set_coordinates(matrix, rows, columns, values) bind(c, name="foxgrid_set_coordinates") result(code)
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: rows
      integer(c_int), value :: columns
      real(c_double), intent(in) :: values(*)
      integer(c_int) :: code
    end function
    function c_set_dofs(matrix, rows, nodes, components, form) bind(c, name="foxgrid_set_dofs") result(code)
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: rows
      type(*), intent(in) :: nodes(*), components(*)
      integer(c_int), value :: form
      integer(c_int) :: code
    end function
    function c_set_supports(matrix, count, unknowns, form, values) bind(c, name="foxgrid_set_supports") result(code)
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: count
      type(*), intent(in) :: unknowns(*)
      integer(c_int), value :: form
      real(c_double), intent(in) :: values(*)
      integer(c_int) :: code
    end function
    function c_assembler_create(context, rows, assembler) bind(c, name="foxgrid_assembler_create") result(code)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: rows
      type(c_ptr), intent(out) :: assembler
      integer(c_int) :: code
    end function
    function c_assembler_for_listed_rows(context, count, rows, form, assembler) &
        bind(c, name="foxgrid_assembler_for_listed_rows") result(code)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: count
      type(*), intent(in) :: rows(*)
      integer(c_int), value :: form
      type(c_ptr), intent(out) :: assembler
      integer(c_int) :: code
    end function
    subroutine c_add_element(assembler, count, unknowns, form, matrix, load) bind(c, name="foxgrid_add_element")
      import
      type(c_ptr), value :: assembler
      integer(c_int), value :: count, form
      type(*), intent(in) :: unknowns(*)
      real(c_double), intent(in), optional :: matrix(*), load(*)
    end subroutine
    function c_assemble(assembler, matrix, rows, load) bind(c, name="foxgrid_assemble") result(code)
      import
      type(c_ptr), value :: assembler
      type(c_ptr), intent(out) :: matrix
      integer(c_int64_t), value :: rows
      real(c_double), intent(out), optional :: load(*)
      integer(c_int) :: code
    end function
    function c_solver_create(matrix, options, solver) bind(c, name="foxgrid_solver_create") result(code)
      import
      type(c_ptr), value :: matrix
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: solver
      integer(c_int) :: code
    end function
    function c_solver_create_preconditioned(matrix, preconditioner, options, solver) &
        bind(c, name="foxgrid_solver_create_preconditioned") result(code)
      import
      type(c_ptr), value :: matrix, preconditioner
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: solver
      integer(c_int) :: code
    end function
    function c_solver_update(solver, matrix, reuse) bind(c, name="foxgrid_solver_update_reusing") result(code)
      import
      type(c_ptr), value :: solver, matrix
      integer(c_int), value :: reuse
      integer(c_int) :: code
    end function
    function c_solver_last_reuse(solver) bind(c, name="foxgrid_solver_last_reuse") result(reuse)
      import
      type(c_ptr), value :: solver
      integer(c_int) :: reuse
    end function
    function c_set_tolerances(solver, rtol, atol, limit) bind(c, name="foxgrid_set_tolerances") result(code)
      import
      type(c_ptr), value :: solver
      real(c_double), value :: rtol, atol
      integer(c_int64_t), value :: limit
      integer(c_int) :: code
    end function
    function c_precondition(solver, rows, columns, r, z) bind(c, name="foxgrid_precondition") result(code)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows, columns
      real(c_double), intent(in) :: r(*)
      real(c_double), intent(out) :: z(*)
      integer(c_int) :: code
    end function
    subroutine c_set_monitor(solver, monitor, data) bind(c, name="foxgrid_set_monitor")
      import
      type(c_ptr), value :: solver, data
      type(c_funptr), value :: monitor
    end subroutine
    function c_solve(solver, rows, columns, b, x, outcome) bind(c, name="foxgrid_solve") result(code)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows, columns
      real(c_double), intent(in) :: b(*)
      real(c_double), intent(inout) :: x(*)
      type(foxgrid_result), intent(out), optional :: outcome
      integer(c_int) :: code
    end function
    function c_reactions(solver, rows, columns, b, x, count, forces) &
        bind(c, name="foxgrid_reactions") result(code)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows, columns, count
      real(c_double), intent(in) :: b(*), x(*)
      real(c_double), intent(out) :: forces(*)
      integer(c_int) :: code
    end function
    subroutine c_context_destroy(handle) bind(c, name="foxgrid_context_destroy")
      import
      type(c_ptr), value :: handle
    end subroutine
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface
  procedure(c_set_coordinates), bind(c, name="foxgrid_set_near_null_space") :: c_set_near_null_space
  procedure(c_matrix_set_values), bind(c, name="foxgrid_set_support_values") :: c_set_support_values
  procedure(c_solver_update), bind(c, name="foxgrid_solver_update_preconditioner") :: c_update_preconditioner
  procedure(c_context_destroy), bind(c, name="foxgrid_assembler_clear") :: c_assembler_clear
  procedure(c_context_destroy), bind(c, name="foxgrid_matrix_destroy") :: c_matrix_destroy
  procedure(c_context_destroy), bind(c, name="foxgrid_assembler_destroy") :: c_assembler_destroy
  procedure(c_context_destroy), bind(c, name="foxgrid_solver_destroy") :: c_solver_destroy

contains

  function c_string(options) result(text)
    character(*), intent(in), optional :: options
    character(:), allocatable :: text
    text = c_null_char
    if (present(options)) text = options // c_null_char
  end function

  ! The C API's type of index, which it refuses if the base is neither 0 nor 1.
  integer(c_int) function index_type(bits, base)
    integer, intent(in) :: bits
    integer, intent(in), optional :: base
    index_type = bits + 1
    if (present(base)) index_type = merge(bits + base, -1, base == 0 .or. base == 1)
  end function

  integer(c_int64_t) function count_if(number, fits)
    integer, intent(in) :: number
    logical, intent(in) :: fits
    count_if = merge(number, -1, fits)
  end function

  ! With mpi_f08, give comm%mpi_val.
  integer function foxgrid_context_create(comm, context, options) result(code)
    integer, intent(in) :: comm
    type(foxgrid_context), intent(out) :: context
    character(*), intent(in), optional :: options
    code = c_context_create_fortran(int(comm, c_int), c_string(options), context%to)
  end function

  function foxgrid_message(context) result(text)
    type(foxgrid_context), intent(in) :: context
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_message(context%to), letters, [c_strlen(c_message(context%to))])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  subroutine foxgrid_destroy(object)
    class(handle), intent(inout) :: object
    select type (object)
    type is (foxgrid_context)
      call c_context_destroy(object%to)
    type is (foxgrid_matrix)
      call c_matrix_destroy(object%to)
    type is (foxgrid_assembler)
      call c_assembler_destroy(object%to)
    type is (foxgrid_solver)
      call c_solver_destroy(object%to)
    end select
    object%to = c_null_ptr
  end subroutine

  ! `rows` has the global number of each row, if the ranks own any rows in any order.
  integer function from_csr_32(context, row_starts, columns, values, matrix, base, rows) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int32_t), intent(in) :: row_starts(:), columns(:)
    integer(c_int32_t), intent(in), optional :: rows(:)
    real(c_double), intent(in) :: values(:)
    type(foxgrid_matrix), intent(out) :: matrix
    integer, intent(in), optional :: base
    logical :: fits
    fits = all(row_starts - mod(index_type(32, base), 2) <= &
        min(size(columns, kind=c_int64_t), size(values, kind=c_int64_t)))
    if (present(rows)) then
      code = c_matrix_from_listed_rows(context%to, &
          count_if(size(rows), fits .and. size(rows) == max(0, size(row_starts) - 1)), rows, row_starts, &
          columns, index_type(32, base), values, matrix%to)
    else
      code = c_matrix_from_csr(context%to, count_if(max(0, size(row_starts) - 1), fits), row_starts, &
          columns, index_type(32, base), values, matrix%to)
    end if
  end function

  integer function from_csr_64(context, row_starts, columns, values, matrix, base, rows) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int64_t), intent(in) :: row_starts(:), columns(:)
    integer(c_int64_t), intent(in), optional :: rows(:)
    real(c_double), intent(in) :: values(:)
    type(foxgrid_matrix), intent(out) :: matrix
    integer, intent(in), optional :: base
    logical :: fits
    fits = all(row_starts - mod(index_type(64, base), 2) <= &
        min(size(columns, kind=c_int64_t), size(values, kind=c_int64_t)))
    if (present(rows)) then
      code = c_matrix_from_listed_rows(context%to, &
          count_if(size(rows), fits .and. size(rows) == max(0, size(row_starts) - 1)), rows, row_starts, &
          columns, index_type(64, base), values, matrix%to)
    else
      code = c_matrix_from_csr(context%to, count_if(max(0, size(row_starts) - 1), fits), row_starts, &
          columns, index_type(64, base), values, matrix%to)
    end if
  end function

  integer function foxgrid_matrix_set_values(matrix, values) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    real(c_double), intent(in) :: values(:)
    code = c_matrix_set_values(matrix%to, size(values, kind=c_int64_t), values)
  end function

  integer function foxgrid_matrix_from_operator(context, local_rows, multiply, data, matrix, &
      diagonal) result(code)
    type(foxgrid_context), intent(in) :: context
    integer, intent(in) :: local_rows
    procedure(operator_product) :: multiply
    type(c_ptr), intent(in) :: data
    type(foxgrid_matrix), intent(out) :: matrix
    real(c_double), intent(in), optional :: diagonal(:)
    logical :: fits
    fits = .true.
    if (present(diagonal)) fits = size(diagonal) == local_rows
    code = c_matrix_from_operator(context%to, count_if(local_rows, fits), c_funloc(multiply), data, &
        diagonal, matrix%to)
  end function

  ! values(node, axis)
  integer function foxgrid_set_coordinates(matrix, values) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    real(c_double), intent(in) :: values(:, :)
    code = c_set_coordinates(matrix%to, size(values, 1, c_int64_t), size(values, 2, c_int), values)
  end function

  ! values(unknown, mode)
  integer function foxgrid_set_near_null_space(matrix, values) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    real(c_double), intent(in) :: values(:, :)
    code = c_set_near_null_space(matrix%to, size(values, 1, c_int64_t), size(values, 2, c_int), values)
  end function

  integer function set_dofs_64(matrix, nodes, components, base) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    integer(c_int64_t), intent(in) :: nodes(:), components(:)
    integer, intent(in), optional :: base
    code = c_set_dofs(matrix%to, count_if(size(nodes), size(nodes) == size(components)), &
        nodes, components, index_type(64, base))
  end function

  integer function set_dofs_32(matrix, nodes, components, base) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    integer(c_int32_t), intent(in) :: nodes(:), components(:)
    integer, intent(in), optional :: base
    code = set_dofs_64(matrix, int(nodes, c_int64_t), int(components, c_int64_t), base)
  end function

  integer function set_supports_64(matrix, unknowns, values, base) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    integer(c_int64_t), intent(in) :: unknowns(:)
    real(c_double), intent(in) :: values(:)
    integer, intent(in), optional :: base
    code = c_set_supports(matrix%to, count_if(size(values), size(values) == size(unknowns)), &
        unknowns, index_type(64, base), values)
  end function

  integer function set_supports_32(matrix, unknowns, values, base) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    integer(c_int32_t), intent(in) :: unknowns(:)
    real(c_double), intent(in) :: values(:)
    integer, intent(in), optional :: base
    code = set_supports_64(matrix, int(unknowns, c_int64_t), values, base)
  end function

  integer function assembler_create_32(context, rows, assembler) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int32_t), intent(in) :: rows
    type(foxgrid_assembler), intent(out) :: assembler
    code = c_assembler_create(context%to, int(rows, c_int64_t), assembler%to)
  end function

  integer function assembler_create_64(context, rows, assembler) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int64_t), intent(in) :: rows
    type(foxgrid_assembler), intent(out) :: assembler
    code = c_assembler_create(context%to, int(rows, c_int64_t), assembler%to)
  end function

  ! `rows` lists the rows that this rank owns.
  integer function assembler_for_rows_64(context, rows, assembler, base) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int64_t), intent(in) :: rows(:)
    type(foxgrid_assembler), intent(out) :: assembler
    integer, intent(in), optional :: base
    code = c_assembler_for_listed_rows(context%to, size(rows, kind=c_int64_t), rows, &
        index_type(64, base), assembler%to)
  end function

  integer function assembler_for_rows_32(context, rows, assembler, base) result(code)
    type(foxgrid_context), intent(in) :: context
    integer(c_int32_t), intent(in) :: rows(:)
    type(foxgrid_assembler), intent(out) :: assembler
    integer, intent(in), optional :: base
    code = assembler_for_rows_64(context, int(rows, c_int64_t), assembler, base)
  end function

  subroutine foxgrid_assembler_clear(assembler)
    type(foxgrid_assembler), intent(in) :: assembler
    call c_assembler_clear(assembler%to)
  end subroutine

  ! matrix(i, j) is added in the row of unknowns(i) and the column of unknowns(j).
  subroutine add_element_64(assembler, unknowns, matrix, load, base)
    type(foxgrid_assembler), intent(in) :: assembler
    integer(c_int64_t), intent(in) :: unknowns(:)
    real(c_double), intent(in), optional :: matrix(:, :), load(:)
    integer, intent(in), optional :: base
    real(c_double), allocatable :: by_rows(:, :)  ! absent unless it is allocated
    logical :: fits
    fits = .true.
    if (present(load)) fits = size(load) == size(unknowns)
    if (present(matrix)) then
      fits = fits .and. all(shape(matrix) == size(unknowns))
      by_rows = transpose(matrix)
    end if
    call c_add_element(assembler%to, int(count_if(size(unknowns), fits), c_int), unknowns, &
        index_type(64, base), by_rows, load)
  end subroutine

  subroutine add_element_32(assembler, unknowns, matrix, load, base)
    type(foxgrid_assembler), intent(in) :: assembler
    integer(c_int32_t), intent(in) :: unknowns(:)
    real(c_double), intent(in), optional :: matrix(:, :), load(:)
    integer, intent(in), optional :: base
    call add_element_64(assembler, int(unknowns, c_int64_t), matrix, load, base)
  end subroutine

  integer function foxgrid_assemble(assembler, matrix, load) result(code)
    type(foxgrid_assembler), intent(in) :: assembler
    type(foxgrid_matrix), intent(out) :: matrix
    real(c_double), intent(out), optional :: load(:)
    integer(c_int64_t) :: rows
    rows = 0
    if (present(load)) rows = size(load)
    code = c_assemble(assembler%to, matrix%to, rows, load)
  end function

  integer function foxgrid_solver_create(matrix, solver, options, preconditioner) result(code)
    type(foxgrid_matrix), intent(in) :: matrix
    type(foxgrid_solver), intent(out) :: solver
    character(*), intent(in), optional :: options
    type(foxgrid_matrix), intent(in), optional :: preconditioner
    if (present(preconditioner)) then
      code = c_solver_create_preconditioned(matrix%to, preconditioner%to, c_string(options), solver%to)
    else
      code = c_solver_create(matrix%to, c_string(options), solver%to)
    end if
  end function

  integer(c_int) function reuse_or_auto(reuse)
    integer, intent(in), optional :: reuse
    reuse_or_auto = foxgrid_reuse_auto
    if (present(reuse)) reuse_or_auto = reuse
  end function

  integer function foxgrid_solver_update(solver, matrix, reuse) result(code)
    type(foxgrid_solver), intent(in) :: solver
    type(foxgrid_matrix), intent(in) :: matrix
    integer, intent(in), optional :: reuse
    code = c_solver_update(solver%to, matrix%to, reuse_or_auto(reuse))
  end function

  integer function foxgrid_solver_update_preconditioner(solver, matrix, reuse) result(code)
    type(foxgrid_solver), intent(in) :: solver
    type(foxgrid_matrix), intent(in) :: matrix
    integer, intent(in), optional :: reuse
    code = c_update_preconditioner(solver%to, matrix%to, reuse_or_auto(reuse))
  end function

  integer function foxgrid_solver_last_reuse(solver) result(reuse)
    type(foxgrid_solver), intent(in) :: solver
    reuse = c_solver_last_reuse(solver%to)
  end function

  integer function foxgrid_set_tolerances(solver, rtol, atol, max_iterations) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: rtol
    real(c_double), intent(in), optional :: atol
    integer, intent(in), optional :: max_iterations
    real(c_double) :: absolute
    integer(c_int64_t) :: limit
    absolute = -1
    limit = -1
    if (present(atol)) absolute = atol
    if (present(max_iterations)) limit = max_iterations
    code = c_set_tolerances(solver%to, rtol, absolute, limit)
  end function

  integer function foxgrid_set_support_values(solver, values) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: values(:)
    code = c_set_support_values(solver%to, size(values, kind=c_int64_t), values)
  end function

  subroutine foxgrid_set_monitor(solver, monitor, data)
    type(foxgrid_solver), intent(in) :: solver
    procedure(progress_monitor) :: monitor
    type(c_ptr), intent(in) :: data
    call c_set_monitor(solver%to, c_funloc(monitor), data)
  end subroutine

  integer function solve_one(solver, b, x, outcome) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: b(:)
    real(c_double), intent(inout) :: x(:)
    type(foxgrid_result), intent(out), optional :: outcome
    code = c_solve(solver%to, count_if(size(b, 1), all(shape(b) == shape(x))), &
        1_c_int64_t, b, x, outcome)
  end function

  integer function solve_many(solver, b, x, outcome) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: b(:, :)
    real(c_double), intent(inout) :: x(:, :)
    type(foxgrid_result), intent(out), optional :: outcome
    code = c_solve(solver%to, count_if(size(b, 1), all(shape(b) == shape(x))), &
        size(b, 2, c_int64_t), b, x, outcome)
  end function

  integer function precondition_one(solver, r, z) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: r(:)
    real(c_double), intent(out) :: z(:)
    code = c_precondition(solver%to, count_if(size(r, 1), all(shape(r) == shape(z))), 1_c_int64_t, r, z)
  end function

  integer function precondition_many(solver, r, z) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: r(:, :)
    real(c_double), intent(out) :: z(:, :)
    code = c_precondition(solver%to, count_if(size(r, 1), all(shape(r) == shape(z))), &
        size(r, 2, c_int64_t), r, z)
  end function

  ! `forces` has a row for each support that this rank gave.
  integer function reactions_of_one(solver, b, x, forces) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: b(:), x(:)
    real(c_double), intent(out) :: forces(:)
    code = c_reactions(solver%to, count_if(size(b, 1), all(shape(b) == shape(x))), &
        1_c_int64_t, b, x, size(forces, kind=c_int64_t), forces)
  end function

  integer function reactions_of_many(solver, b, x, forces) result(code)
    type(foxgrid_solver), intent(in) :: solver
    real(c_double), intent(in) :: b(:, :), x(:, :)
    real(c_double), intent(out) :: forces(:, :)
    code = c_reactions(solver%to, count_if(size(b, 1), all(shape(b) == shape(x))), &
        size(b, 2, c_int64_t), b, x, size(forces, kind=c_int64_t), forces)
  end function

end module
