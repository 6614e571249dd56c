#include <algorithm>

#include "bindings/c/handles.hpp"
#include "bindings/c/option_text.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

static_assert(static_cast<int>(Status::converged) == FOXGRID_CONVERGED &&
              static_cast<int>(Status::ok) == FOXGRID_RAN_ITERATIONS &&
              static_cast<int>(Status::max_iterations) == FOXGRID_MAX_ITERATIONS &&
              static_cast<int>(Status::stagnated) == FOXGRID_STAGNATED &&
              static_cast<int>(Status::interrupted) == FOXGRID_INTERRUPTED &&
              static_cast<int>(Status::diverged) == FOXGRID_DIVERGED &&
              static_cast<int>(Status::breakdown) == FOXGRID_BREAKDOWN);

namespace {

static_assert(static_cast<int>(Reuse::automatic) == FOXGRID_REUSE_AUTO &&
              static_cast<int>(Reuse::keep) == FOXGRID_REUSE_KEEP &&
              static_cast<int>(Reuse::refresh) == FOXGRID_REUSE_REFRESH &&
              static_cast<int>(Reuse::rebuild) == FOXGRID_REUSE_REBUILD);

// `p` may be null.
Solver<double> solver_for(const foxgrid_matrix& a, const foxgrid_matrix* p,
                          const SolverOptions& options) {
  const foxgrid_matrix& located = p != nullptr && a.dimensions == 0 ? *p : a;
  const foxgrid_matrix& with_modes = p != nullptr && a.modes == 0 ? *p : a;
  const foxgrid_matrix& with_dofs = p != nullptr && !a.has_dofs ? *p : a;
  const Structure structure{located.coordinates, located.dimensions, with_modes.near_null_space,
                            with_modes.modes,    a.supports,         with_dofs.dofs};
  Preconditioning<double> from;
  if (p != nullptr) from = {p->entries ? &*p->entries : nullptr, p->product.multiply};
  if (a.entries) return Solver<double>(*a.entries, options, structure, from);
  return {*a.home->context, a.product, options, from.matrix != nullptr ? structure : Structure{},
          from};
}

// `preconditioner` is empty if the solver is to make its own.
int create_solver(const foxgrid_matrix* matrix, std::optional<const foxgrid_matrix*> preconditioner,
                  const char* options, foxgrid_solver** solver) {
  if (solver != nullptr) *solver = nullptr;
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  const foxgrid_matrix* p = preconditioner.value_or(nullptr);
  SolverOptions parsed;
  return matrix->home->collective(
      [&] {
        require_pointer(solver, "solver");
        if (preconditioner) require_pointer(*preconditioner, "preconditioner");
        if (p != nullptr && p != matrix && !p->supports.empty())
          throw bad_input("supports belong on the matrix, not on the preconditioner");
        parsed = solver_options_from(options != nullptr ? options : "");
        if (!matrix->entries && !matrix->supports.empty()) {
          throw bad_input("a matrix-free operator has no entries to take supports out of");
        }
      },
      [&] {
        *solver = new foxgrid_solver{matrix->home, solver_for(*matrix, p, parsed),
                                     std::ssize(matrix->supports)};
        if (p != nullptr && !p->entries) (*solver)->operator_rows = p->product.local_rows;
      });
}

// The preconditioner's operator gets bare pointers to vectors of the caller's length.
void require_operator_rows(const foxgrid_solver& solver, std::int64_t local_rows) {
  if (solver.operator_rows.value_or(local_rows) == local_rows) return;
  throw bad_input(
      "size mismatch: the vectors have {} rows on this rank, but the preconditioner's operator has "
      "{}",
      local_rows, *solver.operator_rows);
}

// apply(count) gets the length of r and z.
template <class Apply>
int check_and_precondition(foxgrid_solver* solver, std::int64_t local_rows, std::int64_t columns,
                           const double* r, double* z, const Apply& apply) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  std::size_t count = 0;
  return solver->home->collective(
      [&] {
        require_operator_rows(*solver, local_rows);
        checked_array(r, local_rows, columns, "r");
        count = checked_array(z, local_rows, columns, "z").size();
      },
      [&] { apply(count); });
}

// solve(count) gets the length of b and x.
template <class Solve>
int solve_and_report(foxgrid_solver* solver, std::int64_t local_rows, std::int64_t columns,
                     const double* b, double* x, foxgrid_result* result, const Solve& solve) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  std::size_t count = 0;
  SolveResult solved;
  const int code = solver->home->collective(
      [&] {
        require_operator_rows(*solver, local_rows);
        checked_array(b, local_rows, columns, "b");
        count = checked_array(x, local_rows, columns, "x").size();
      },
      [&] { solved = solve(count); });
  if (code != FOXGRID_OK) return code;
  if (result != nullptr) {
    *result = {static_cast<int>(solved.status), solved.iterations, solved.relative_residual};
  }
  solver->home->message = solved.message;
  return solved.message.empty() ? FOXGRID_OK : FOXGRID_NOT_CONVERGED;
}

}  // namespace

int foxgrid_solver_create(const foxgrid_matrix* matrix, const char* options,
                          foxgrid_solver** solver) {
  return create_solver(matrix, std::nullopt, options, solver);
}

int foxgrid_solver_create_preconditioned(const foxgrid_matrix* matrix,
                                         const foxgrid_matrix* preconditioner, const char* options,
                                         foxgrid_solver** solver) {
  return create_solver(matrix, preconditioner, options, solver);
}

int foxgrid_solver_update(foxgrid_solver* solver, const foxgrid_matrix* matrix) {
  return foxgrid_solver_update_reusing(solver, matrix, FOXGRID_REUSE_AUTO);
}

int foxgrid_solver_update_reusing(foxgrid_solver* solver, const foxgrid_matrix* matrix, int reuse) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  return solver->home->collective(
      [&] { require_entries(matrix); },
      [&] { solver->solver.update(*matrix->entries, static_cast<Reuse>(reuse)); });
}

int foxgrid_solver_update_preconditioner(foxgrid_solver* solver, const foxgrid_matrix* matrix,
                                         int reuse) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  return solver->home->collective(
      [&] { require_entries(matrix); },
      [&] { solver->solver.update_preconditioner(*matrix->entries, static_cast<Reuse>(reuse)); });
}

int foxgrid_solver_last_reuse(const foxgrid_solver* solver) {
  return solver != nullptr ? static_cast<int>(solver->solver.setup().reuse) : -1;
}

int foxgrid_set_tolerances(foxgrid_solver* solver, double rtol, double atol,
                           int64_t max_iterations) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  const auto limit = max_iterations >= 0 ? std::optional(max_iterations) : std::nullopt;
  return solver->home->attempt([&] {
    solver->solver.set_tolerances(rtol, atol < 0 ? std::nullopt : std::optional(atol), limit);
  });
}

int foxgrid_set_support_values(foxgrid_solver* solver, int64_t count, const double* values) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  std::span<const double> given;
  return solver->home->collective([&] { given = checked_array(values, count, 1, "values"); },
                                  [&] { solver->solver.set_support_values(given); });
}

void foxgrid_set_monitor(foxgrid_solver* solver, int (*monitor)(int64_t, double, void*),
                         void* data) {
  if (solver == nullptr) return;
  solver->monitor = [=](const Progress& now) {
    return monitor == nullptr || monitor(now.iteration, now.relative_residual, data) == 0;
  };
}

int foxgrid_solve(foxgrid_solver* solver, int64_t local_rows, int64_t columns, const double* b,
                  double* x, foxgrid_result* result) {
  return solve_and_report(solver, local_rows, columns, b, x, result, [&](std::size_t count) {
    return solver->solver.solve(std::span(b, count), std::span(x, count), columns, solver->monitor);
  });
}

int foxgrid_solve_on_gpu(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                         const double* b, double* x, void* stream, foxgrid_result* result) {
  auto* on = static_cast<CUstream_st*>(stream);
  return solve_and_report(solver, local_rows, columns, b, x, result, [&](std::size_t count) {
    return solver->solver.solve(GpuSpan(b, count, on), GpuSpan(x, count, on), columns,
                                solver->monitor);
  });
}

int foxgrid_precondition(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                         const double* r, double* z) {
  return check_and_precondition(solver, local_rows, columns, r, z, [&](std::size_t count) {
    solver->solver.precondition(std::span(r, count), std::span(z, count), columns);
  });
}

int foxgrid_precondition_on_gpu(foxgrid_solver* solver, int64_t local_rows, int64_t columns,
                                const double* r, double* z, void* stream) {
  auto* on = static_cast<CUstream_st*>(stream);
  return check_and_precondition(solver, local_rows, columns, r, z, [&](std::size_t count) {
    solver->solver.precondition(GpuSpan(r, count, on), GpuSpan(z, count, on), columns);
  });
}

int foxgrid_reactions(foxgrid_solver* solver, int64_t local_rows, int64_t columns, const double* b,
                      const double* x, int64_t count, double* forces) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  std::span<const double> loads;
  std::span<const double> solution;
  return solver->home->collective(
      [&] {
        loads = checked_array(b, local_rows, columns, "b");
        solution = checked_array(x, local_rows, columns, "x");
        if (std::ssize(checked_array(forces, solver->supports, columns, "forces")) != count) {
          throw bad_input("size mismatch: room for {} forces, but {} supports in {} columns", count,
                          solver->supports, columns);
        }
      },
      [&] {
        const std::vector<double> found = solver->solver.reactions(loads, solution, columns);
        std::copy(found.begin(), found.end(), forces);
      });
}

void foxgrid_solver_destroy(foxgrid_solver* solver) { delete solver; }
