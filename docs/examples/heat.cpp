// A rod that is heated at one end and insulated at the other, and conducts better as it warms.
// Each time step has a new matrix on the same pattern, and one solver serves them all.
#include <array>
#include <cstdio>
#include <foxgrid/foxgrid.hpp>
#include <vector>

namespace {

constexpr int nodes = 2000;
constexpr int steps = 20;
constexpr double spacing = 1.0 / (nodes - 1);
constexpr double time_step = 0.02;

// The temperature of the next rank's first node, where this rank's last element ends.
double next_temperature(const foxgrid::Context& context, const std::vector<double>& u) {
  const int left = context.rank() > 0 ? context.rank() - 1 : MPI_PROC_NULL;
  const int right = context.rank() + 1 < context.ranks() ? context.rank() + 1 : MPI_PROC_NULL;
  double next = 0;
  MPI_Sendrecv(u.data(), 1, MPI_DOUBLE, left, 0, &next, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return next;
}

int heat(const foxgrid::Context& context) {
  // Each rank has a run of nodes, and adds the element to the right of each.
  const int first = nodes * context.rank() / context.ranks();
  const int count = nodes * (context.rank() + 1) / context.ranks() - first;
  std::vector<double> u(count);

  // Backward Euler with a lumped mass. The conductivity, 1 + u^2, is that of the last step.
  foxgrid::Assembler<double> assembler(context, std::int64_t{nodes});
  const auto assemble = [&] {
    const double next = next_temperature(context, u);
    const double mass = spacing / 2 / time_step;
    assembler.clear();
    for (int i = 0; i < count && first + i + 1 < nodes; ++i) {
      const double right = i + 1 < count ? u[i + 1] : next;
      const double mean = (u[i] + right) / 2;
      const double k = (1 + mean * mean) / spacing;
      const std::array unknowns{first + i, first + i + 1};
      const std::array matrix{mass + k, -k, -k, mass + k};
      const std::array load{mass * u[i], mass * right};
      assembler.add(unknowns, matrix, load);
    }
    return assembler.matrix();
  };

  std::vector<foxgrid::Support> heated;
  if (context.rank() == 0) heated.push_back({0, 0});
  foxgrid::Solver<double> solver(assemble(),
                                 {.preconditioner = foxgrid::Preconditioner::amg, .rtol = 1e-10},
                                 {.supports = heated});

  std::int64_t iterations = 0;
  for (int step = 1; step <= steps; ++step) {
    if (step > 1) solver.update(assemble());
    solver.set_support_values(std::vector<double>(heated.size(), 2.0 * step / steps));
    const foxgrid::SolveResult result = solver.solve(assembler.load(count), u);  // starts from u
    if (result.status != foxgrid::Status::converged) {
      if (context.rank() == 0) std::fprintf(stderr, "%s\n", result.message.c_str());
      return 1;
    }
    iterations += result.iterations;
  }

  if (context.rank() == context.ranks() - 1) {
    std::printf("far end %.12g after %d steps, %d iterations\n", u.back(), steps,
                static_cast<int>(iterations));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int code = 2;
  try {
    code = heat(foxgrid::Context(MPI_COMM_WORLD));
  } catch (const std::exception& error) {  // every rank gets the same one
    std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return code;
}
