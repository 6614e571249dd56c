/* The C API: sparse solves in double precision. docs/c-and-fortran.md has an example.
 *
 * Calls are collective unless they say otherwise, and return the same code on all ranks. After a
 * code other than FOXGRID_OK, foxgrid_message() has the cause. Rank 0 has the first rows of a
 * matrix or a vector, rank 1 the next, and any may have none. Several columns lie one after
 * another. Arrays are copied, so they need not outlive a call. Objects may be destroyed in any
 * order, but in the same one on all ranks, and before MPI_Finalize. Destroying NULL does nothing.
 */
#ifndef FOXGRID_FOXGRID_H
#define FOXGRID_FOXGRID_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming) */
#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The command's exit codes. */
enum {
  FOXGRID_OK = 0,
  FOXGRID_NOT_CONVERGED = 1,
  FOXGRID_BAD_INPUT = 2,
  FOXGRID_MACHINE = 3 /* no such device, or out of memory */
};

/* The type of an array of indices, and what they count from. */
enum {
  FOXGRID_INT32_FROM_0 = 32,
  FOXGRID_INT32_FROM_1 = 33,
  FOXGRID_INT64_FROM_0 = 64,
  FOXGRID_INT64_FROM_1 = 65
};

/* How a solve ended. */
enum {
  FOXGRID_CONVERGED = 0,
  FOXGRID_RAN_ITERATIONS = 1, /* the fixed number that was asked for */
  FOXGRID_MAX_ITERATIONS = 2,
  FOXGRID_STAGNATED = 3,
  FOXGRID_INTERRUPTED = 4,
  FOXGRID_DIVERGED = 5,
  FOXGRID_NOT_POSITIVE_DEFINITE = 6,
  FOXGRID_SINGULAR = 7,
  FOXGRID_BREAKDOWN = 8
};

/* What becomes of the preconditioner when the matrix gets new values. */
enum {
  FOXGRID_REUSE_AUTO = 0, /* one of the others, decided from the solves' iterations */
  FOXGRID_REUSE_KEEP = 1,
  FOXGRID_REUSE_REFRESH = 2, /* it takes the values, but keeps multigrid's transfers */
  FOXGRID_REUSE_REBUILD = 3
};

typedef struct foxgrid_context foxgrid_context;
typedef struct foxgrid_assembler foxgrid_assembler;
typedef struct foxgrid_matrix foxgrid_matrix;
typedef struct foxgrid_solver foxgrid_solver;

/* With several load cases, the worst of each. */
typedef struct foxgrid_result {
  int status;
  int64_t iterations;
  double relative_residual; /* the true one */
} foxgrid_result;

/* Options are NULL, or words such as "device=cpu threads=2": device, gpu, transport, simd and
 * threads. Even on failure there is a context, which holds the message and must be destroyed. */
int foxgrid_context_create(MPI_Comm comm, const char* options, foxgrid_context** context);
int foxgrid_context_create_fortran(MPI_Fint comm, const char* options, foxgrid_context** context);
void foxgrid_context_destroy(foxgrid_context* context);

/* Not collective. Of the latest call on this context or its objects, and valid until the next. */
const char* foxgrid_message(const foxgrid_context* context);

/* Not collective. The handler hears of a failure that the other ranks cannot be told of, in place
 * of standard error. The job is aborted if it returns. */
void foxgrid_on_fatal_error(foxgrid_context* context,
                            void (*handler)(const char* message, void* data), void* data);

/* From this rank's rows in CSR, with global columns in any order. Repeats are summed. */
int foxgrid_matrix_from_csr(foxgrid_context* context, int64_t local_rows, const void* row_starts,
                            const void* columns, int index_type, const double* values,
                            foxgrid_matrix** matrix);
/* The same for any rows in any order. `rows` has the global number of each, and the ranks must list
 * each once. Vectors, coordinates and the near-null space then follow that list. */
int foxgrid_matrix_from_listed_rows(foxgrid_context* context, int64_t local_rows, const void* rows,
                                    const void* row_starts, const void* columns, int index_type,
                                    const double* values, foxgrid_matrix** matrix);
/* New values for a matrix that was made from CSR, in the order of its first ones. */
int foxgrid_matrix_set_values(foxgrid_matrix* matrix, int64_t count, const double* values);
/* multiply() sets this rank's rows of y = Ax, and is called on all ranks together. The diagonal may
 * be NULL. */
int foxgrid_matrix_from_operator(foxgrid_context* context, int64_t local_rows,
                                 void (*multiply)(const double* x, double* y, void* data),
                                 void* data, const double* diagonal, foxgrid_matrix** matrix);
void foxgrid_matrix_destroy(foxgrid_matrix* matrix);

/* These tell the solvers that are made afterwards of the mesh. Coordinates have a row for each
 * node, and a near-null space a row for each unknown. Any rank may give any support. */
int foxgrid_set_coordinates(foxgrid_matrix* matrix, int64_t local_nodes, int dimensions,
                            const double* coordinates);
int foxgrid_set_near_null_space(foxgrid_matrix* matrix, int64_t local_rows, int modes,
                                const double* vectors);
/* Each row's node, which is a row of the coordinates, and its component: first the translations
 * along x, y and z, and then the rotations. Both count from the base of `index_type`. */
int foxgrid_set_dofs(foxgrid_matrix* matrix, int64_t local_rows, const void* nodes,
                     const void* components, int index_type);
int foxgrid_set_supports(foxgrid_matrix* matrix, int64_t count, const void* unknowns,
                         int index_type, const double* values);

/* `rows` is the number of unknowns over all ranks. */
int foxgrid_assembler_create(foxgrid_context* context, int64_t rows, foxgrid_assembler** assembler);
/* For ranks that own any rows in any order. The matrix and the load then follow that list. */
int foxgrid_assembler_for_listed_rows(foxgrid_context* context, int64_t local_rows,
                                      const void* rows, int index_type,
                                      foxgrid_assembler** assembler);
/* Not collective. Forgets the elements. If their unknowns then come again in the same order, the
 * pattern is reused. */
void foxgrid_assembler_clear(foxgrid_assembler* assembler);
/* Not collective: any rank may add any element, and a bad one makes foxgrid_assemble fail. `matrix`
 * is count x count, row after row. It or the load may be NULL. An unknown below the first is left
 * out. */
void foxgrid_add_element(foxgrid_assembler* assembler, int count, const void* unknowns,
                         int index_type, const double* matrix, const double* load);
/* Makes the matrix, and writes this rank's rows of the load unless it is NULL on all ranks. */
int foxgrid_assemble(foxgrid_assembler* assembler, foxgrid_matrix** matrix, int64_t local_rows,
                     double* load);
void foxgrid_assembler_destroy(foxgrid_assembler* assembler);

/* Options are NULL, or the command's without their dashes, such as "precond=amg rtol=1e-10":
 * method, precond, restart, omega, block-size, reorder, kernel, rtol, atol, max-iterations and
 * iterations.
 */
int foxgrid_solver_create(const foxgrid_matrix* matrix, const char* options,
                          foxgrid_solver** solver);
/* The same with a preconditioner from elsewhere. If `preconditioner` has entries, it is a matrix
 * near the first, from which one is made as the options say. If it is an operator, its product is
 * the preconditioner, z = M^-1 r. Coordinates and the near-null space may be set on either. */
int foxgrid_solver_create_preconditioned(const foxgrid_matrix* matrix,
                                         const foxgrid_matrix* preconditioner, const char* options,
                                         foxgrid_solver** solver);
/* These take new values on the same pattern. Supports and coordinates stay the first matrix's. The
 * first uses FOXGRID_REUSE_AUTO, and the last is for the preconditioner's own matrix. */
int foxgrid_solver_update(foxgrid_solver* solver, const foxgrid_matrix* matrix);
int foxgrid_solver_update_reusing(foxgrid_solver* solver, const foxgrid_matrix* matrix, int reuse);
int foxgrid_solver_update_preconditioner(foxgrid_solver* solver, const foxgrid_matrix* matrix,
                                         int reuse);
/* Not collective. What last became of the preconditioner, or -1 for NULL. */
int foxgrid_solver_last_reuse(const foxgrid_solver* solver);
/* For the later solves. A negative atol or max_iterations leaves that one as it is. */
int foxgrid_set_tolerances(foxgrid_solver* solver, double rtol, double atol,
                           int64_t max_iterations);
/* A new value for each support that this rank gave, in that order. */
int foxgrid_set_support_values(foxgrid_solver* solver, int64_t count, const double* values);
/* Not collective. If the monitor returns other than 0 on any rank, the solve stops. */
void foxgrid_set_monitor(foxgrid_solver* solver,
                         int (*monitor)(int64_t iteration, double relative_residual, void* data),
                         void* data);
/* x holds the guess, and gets the last iterate. `result` may be NULL. */
int foxgrid_solve(foxgrid_solver* solver, int64_t local_rows, int64_t columns, const double* b,
                  double* x, foxgrid_result* result);
/* The same for b and x on the context's GPU, after the work on a cudaStream_t. */
int foxgrid_solve_on_gpu(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                         const double* b, double* x, void* stream, foxgrid_result* result);
/* z = M^-1 r: the preconditioner alone, for a method of the caller's. */
int foxgrid_precondition(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                         const double* r, double* z);
int foxgrid_precondition_on_gpu(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                                const double* r, double* z, void* stream);
/* Writes Ax - b at each support that this rank gave, for each column in turn: `count` forces. */
int foxgrid_reactions(foxgrid_solver* solver, int64_t local_rows, int64_t columns, const double* b,
                      const double* x, int64_t count, double* forces);
void foxgrid_solver_destroy(foxgrid_solver* solver);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
