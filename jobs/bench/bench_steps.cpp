// A solver that is kept through the 50 steps of a nonlinear heat code, beside PETSc's GAMG.
// Usage: bench_steps FOLDER [ROUNDS [OPTIONS]]. OPTIONS are added to GAMG's.
#include <map>
#include <numeric>

#include "heat_model.hpp"
#include "petsc.hpp"
#include "setup/sparse_system.hpp"
#include "setup/system.hpp"

namespace foxgrid::bench {
namespace {

constexpr int step_count = 50;

// Both sides solve the same recorded systems, so assembly is in neither's time.
struct Steps {
  LocalSystem first;
  std::vector<std::vector<double>> values;
  std::vector<std::vector<double>> loads;
  std::vector<double> last_temperature;  // all of it
};

// Adds the cells' parts in the rank's rows, as a code with its own CSR does.
void sum_into_csr(const HeatModel& model, const std::vector<double>& temperature, LocalSystem& to) {
  Csr<double>& rows = to.rows;
  rows.values.assign(rows.columns.size(), 0);
  to.b.assign(to.own.size(), 0);
  model.add_step({0, model.cells()}, temperature, [&](auto& unknowns, auto& matrix, auto& load) {
    for (std::size_t i = 0; i < 4; ++i) {
      if (!to.own.contains(unknowns[i])) continue;
      const std::int64_t row = unknowns[i] - to.own.first;
      to.b[row] += load[i];
      const auto first = rows.columns.begin() + rows.starts[row];
      const auto last = rows.columns.begin() + rows.starts[row + 1];
      for (std::size_t j = 0; j < 4; ++j) {
        if (unknowns[j] < 0) continue;
        rows.values[std::lower_bound(first, last, unknowns[j]) - rows.columns.begin()] +=
            matrix[4 * i + j];
      }
    }
  });
}

Steps record_steps(const Context& context, const HeatModel& model) {
  const std::int64_t n = model.unknowns();
  LocalSystem system{MPI_COMM_WORLD, detail::even_share(n, context.rank(), context.ranks())};
  std::vector<double> temperature(n);
  std::vector<std::map<std::int64_t, double>> pattern(system.own.size());
  model.add_step({0, model.cells()}, temperature, [&](auto& unknowns, auto&...) {
    for (int e = 0; e < 16; ++e) {
      if (system.own.contains(unknowns[e / 4]) && unknowns[e % 4] >= 0)
        pattern[unknowns[e / 4] - system.own.first][unknowns[e % 4]] = 0;
    }
  });
  for (const auto& row : pattern) {
    for (const auto& [column, value] : row) system.rows.add(column, value);
    system.rows.end_row();
  }

  sum_into_csr(model, temperature, system);
  Steps steps{system, {}, {}, {}};
  Solver<double> solver(system.matrix(context));
  std::vector<double> x(system.own.size());
  for (int step = 0; step < step_count; ++step) {
    sum_into_csr(model, temperature, system);
    steps.values.push_back(system.rows.values);
    steps.loads.push_back(system.b);
    solver.update(system.matrix(context));
    require(solver.solve(system.b, x).status == Status::converged, "the recorded solve");
    temperature.assign(n, 0);
    std::copy(x.begin(), x.end(), temperature.begin() + system.own.first);
    MPI_Allreduce(MPI_IN_PLACE, temperature.data(), static_cast<int>(n), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
  }
  steps.last_temperature = temperature;
  return steps;
}

struct Outcome {
  std::vector<double> x;
  std::int64_t iterations = 0;
};

Outcome run_foxgrid(SparseMatrix<double>& a, const Steps& steps) {
  Outcome outcome{std::vector<double>(steps.first.b.size())};
  std::optional<Solver<double>> solver;
  for (int step = 0; step < step_count; ++step) {
    a.set_values(steps.values[step]);
    if (solver) {
      solver->update(a);
    } else {
      solver.emplace(a);
    }
    const SolveResult result = solver->solve(steps.loads[step], outcome.x);
    require(result.status == Status::converged, "foxgrid's solve");
    outcome.iterations += result.iterations;
  }
  return outcome;
}

// Set for MatSetValuesCOO, which is PETSc's quickest way to new values.
Matrix petsc_matrix_for_steps(const LocalSystem& system) {
  Matrix a = petsc_matrix(system, MATAIJ);
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns(system.rows.columns.begin(), system.rows.columns.end());
  for (std::int64_t i = 0; i < system.own.size(); ++i)
    rows.resize(system.rows.starts[i + 1], static_cast<PetscInt>(system.own.first + i));
  check(MatSetPreallocationCOO(a.get(), std::ssize(rows), rows.data(), columns.data()));
  check(MatSetOption(a.get(), MAT_SPD, PETSC_TRUE));
  check(MatSetOption(a.get(), MAT_SPD_ETERNAL, PETSC_TRUE));
  return a;
}

// The preconditioner is refreshed, on its old interpolation, once in `period` steps.
Outcome run_petsc(Mat a, const Steps& steps, int period, const std::string& options) {
  Outcome outcome{std::vector<double>(steps.first.b.size())};
  const Krylov ksp = make_krylov(
      a,
      "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_initial_guess_nonzero "
      "-pc_type gamg -pc_gamg_reuse_interpolation " +
          options);
  for (int step = 0; step < step_count; ++step) {
    check(MatSetValuesCOO(a, steps.values[step].data(), INSERT_VALUES));
    check(KSPSetReusePreconditioner(ksp.get(), step % period == 0 ? PETSC_FALSE : PETSC_TRUE));
    check(KSPSolve(ksp.get(), wrap(MPI_COMM_WORLD, steps.loads[step]).get(),
                   wrap(MPI_COMM_WORLD, outcome.x).get()));
    PetscInt count = 0;
    check(KSPGetIterationNumber(ksp.get(), &count));
    outcome.iterations += count;
  }
  return outcome;
}

void compare_loops(const Context& context, const Steps& steps, int rounds,
                   const std::string& options) {
  SparseMatrix<double> ours = steps.first.matrix(context);
  const Matrix theirs = petsc_matrix_for_steps(steps.first);
  const std::array periods{1, 10, step_count};
  std::array<Outcome, 1 + periods.size()> outcomes;
  std::vector<Contender> all{{"foxgrid", [&] { outcomes[0] = run_foxgrid(ours, steps); }}};
  for (std::size_t i = 0; i < periods.size(); ++i) {
    all.push_back({fmt::format("GAMG set up in {} of the steps", step_count / periods[i]), [&, i] {
                     outcomes[1 + i] = run_petsc(theirs.get(), steps, periods[i], options);
                   }});
  }
  race(all, rounds);
  const Contender& best = fastest(std::span(all).subspan(1));
  for (std::size_t peer = 1; peer < all.size(); ++peer) {
    require(distance(MPI_COMM_WORLD, outcomes[0].x, outcomes[peer].x) < 1e-6,
            "agreement with GAMG");
    Row row = speedup("A step of nonlinear heat flow", all[0], all[peer],
                      &all[peer] == &best ? 2 : 0, step_count);
    row.ours += fmt::format(", {:.1f} iterations", 1.0 * outcomes[0].iterations / step_count);
    row.peer += fmt::format(", {:.1f} iterations", 1.0 * outcomes[peer].iterations / step_count);
    report(row);
  }
}

// The products are the solver's own, in its order of rows and one after another.
void compare_update_with_products(const Context& context, const Steps& steps) {
  constexpr int repeats = 20;
  constexpr int products = 10;
  SparseMatrix<double> a = steps.first.matrix(context);
  detail::Session& session = *detail::Access::session(context);
  const detail::GivenMatrix<double>& given = detail::Access::state(a).matrix;
  detail::System<double> system(session, detail::SparseSystem<double>(session, given), {}, {});
  system.update(given, Reuse::keep);
  system.equations().a.reserve(1);
  detail::Vector<double> x = system.equations().a.make_operand(1);
  detail::Vector<double> y = system.equations().a.make_vector(1);
  const auto update = [&] {
    for (int step = 0; step < repeats; ++step) {
      a.set_values(steps.values[step]);
      system.update(given, Reuse::keep);
    }
  };
  const auto multiply = [&] {
    for (int i = 0; i < repeats * products; ++i)
      system.equations().a.multiply(x.view(), y.view(), {}, session.compute());
  };
  std::vector<Contender> both{{"foxgrid", update}, {"10 of its products", multiply}};
  race(both);
  report(speedup("New values under a kept preconditioner", both[0], both[1], 1, repeats));
}

void compare_assembly(const Context& context, const HeatModel& model, const Steps& steps) {
  LocalSystem by_hand = steps.first;
  Assembler<double> assembler(context, model.unknowns());
  std::vector<double> load;
  const auto assemble = [&] {
    assembler.clear();
    model.add_step(detail::even_share(model.cells(), context.rank(), context.ranks()),
                   steps.last_temperature, [&](auto&... element) { assembler.add(element...); });
    require(assembler.matrix().rows() == model.unknowns(), "the assembled matrix");
    load = assembler.load(by_hand.own.size());
  };
  std::vector<Contender> both{
      {"foxgrid", assemble},
      {"sums into CSR by hand", [&] { sum_into_csr(model, steps.last_temperature, by_hand); }}};
  race(both, 7);
  require(distance(MPI_COMM_WORLD, load, by_hand.b) < 1e-14, "the assembled load");
  report(speedup("Assembly on a kept pattern", both[0], both[1], 0));
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  const auto rounds = static_cast<int>(size_argument(argc, argv, 2, 5));
  return with_petsc(argc, argv, [&](const foxgrid::Context& context, const std::string& folder) {
    const HeatModel model(folder + "/flange");
    say("The heat code has {} unknowns and {} cells.", model.unknowns(), model.cells());
    const Steps steps = record_steps(context, model);
    compare_update_with_products(context, steps);
    compare_assembly(context, model, steps);
    if (rounds > 0) compare_loops(context, steps, rounds, argc > 3 ? argv[3] : "");
  });
}
