#include <algorithm>

#include "bindings/handles.hpp"
#include "bindings/option_text.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

static_assert(static_cast<int>(Status::converged) == FOXGRID_CONVERGED &&
              static_cast<int>(Status::ok) == FOXGRID_RAN_ITERATIONS &&
              static_cast<int>(Status::max_iterations) == FOXGRID_MAX_ITERATIONS &&
              static_cast<int>(Status::stagnated) == FOXGRID_STAGNATED &&
              static_cast<int>(Status::interrupted) == FOXGRID_INTERRUPTED &&
              static_cast<int>(Status::diverged) == FOXGRID_DIVERGED &&
              static_cast<int>(Status::not_positive_definite) == FOXGRID_NOT_POSITIVE_DEFINITE);

namespace {

Solver<double> solver_for(const foxgrid_matrix& a, const SolverOptions& options) {
  if (!a.entries) return {*a.home->context, a.product, options};
  return Solver<double>(*a.entries, options,
                        {a.coordinates, a.dimensions, a.near_null_space, a.modes, a.supports});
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
  if (solver != nullptr) *solver = nullptr;
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  SolverOptions parsed;
  return matrix->home->collective(
      [&] {
        require_pointer(solver, "solver");
        parsed = solver_options_from(options != nullptr ? options : "");
        if (!matrix->entries && !matrix->supports.empty()) {
          throw bad_input("a matrix-free operator has no entries to take supports out of");
        }
      },
      [&] {
        *solver = new foxgrid_solver{matrix->home, solver_for(*matrix, parsed),
                                     std::ssize(matrix->supports)};
      });
}

int foxgrid_solver_update(foxgrid_solver* solver, const foxgrid_matrix* matrix) {
  if (solver == nullptr) return FOXGRID_BAD_INPUT;
  return solver->home->collective(
      [&] {
        require_pointer(matrix, "matrix");
        if (!matrix->entries) throw bad_input("a matrix-free operator has no new values to take");
      },
      [&] { solver->solver.update(*matrix->entries); });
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
