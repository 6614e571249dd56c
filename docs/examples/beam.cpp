// A steel cantilever in plane stress, of square finite elements, with a load on its tip.
#include <array>
#include <cmath>
#include <cstdio>
#include <foxgrid/foxgrid.hpp>
#include <vector>

namespace {

constexpr int along = 400;  // elements
constexpr int across = 20;
constexpr int nodes = (along + 1) * (across + 1);
constexpr double side = 0.005;  // metres
constexpr double thickness = 0.01;
constexpr double modulus = 210e9;
constexpr double poisson = 0.3;
constexpr double force = 1000;
constexpr std::array<int, 4> corner_x{0, 1, 1, 0};
constexpr std::array<int, 4> corner_y{0, 0, 1, 1};

// By Gauss's rule on 2 x 2 points. It does not depend on the square's size.
std::array<double, 64> element_stiffness() {
  const double scale = modulus * thickness / (1 - poisson * poisson) / 4;
  const double shear = (1 - poisson) / 2;
  std::array<double, 64> k{};
  for (int point = 0; point < 4; ++point) {
    const double x = 0.5 + (corner_x[point] - 0.5) / std::sqrt(3);
    const double y = 0.5 + (corner_y[point] - 0.5) / std::sqrt(3);
    const auto dx = [&](int n) { return (2 * corner_x[n] - 1) * (corner_y[n] == 1 ? y : 1 - y); };
    const auto dy = [&](int n) { return (2 * corner_y[n] - 1) * (corner_x[n] == 1 ? x : 1 - x); };
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j) {
        const int at = 16 * i + 2 * j;
        k[at] += scale * (dx(i) * dx(j) + shear * (dy(i) * dy(j)));
        k[at + 1] += scale * (poisson * (dx(i) * dy(j)) + shear * (dy(i) * dx(j)));
        k[at + 8] += scale * (poisson * (dy(i) * dx(j)) + shear * (dx(i) * dy(j)));
        k[at + 9] += scale * (dy(i) * dy(j) + shear * (dx(i) * dx(j)));
      }
    }
  }
  return k;
}

int bend(const foxgrid::Context& context) {
  // Any rank may add any element.
  foxgrid::Assembler<double> assembler(context, std::int64_t{2} * nodes);
  const std::array<double, 64> stiffness = element_stiffness();
  for (int element = context.rank(); element < along * across; element += context.ranks()) {
    std::array<int, 8> unknowns{};
    std::array<double, 8> load{};
    for (int i = 0; i < 8; ++i) {
      const int column = element / across + corner_x[i / 2];
      unknowns[i] = 2 * (column * (across + 1) + element % across + corner_y[i / 2]) + i % 2;
      if (column == along && i % 2 == 1) load[i] = force / across / 2;
    }
    assembler.add(unknowns, stiffness, load);
  }

  // Each rank takes a run of nodes. It gives all their x and then all their y, and their supports.
  const int first = nodes * context.rank() / context.ranks();
  const int count = nodes * (context.rank() + 1) / context.ranks() - first;
  std::vector<double> coordinates(std::size_t{2} * count);
  std::vector<foxgrid::Support> clamped;
  for (int i = 0; i < count; ++i) {
    const auto [column, row] = std::div(first + i, across + 1);
    coordinates[i] = side * column;
    coordinates[count + i] = side * row;
    const std::int64_t unknown = std::int64_t{2} * (first + i);
    if (column == 0) clamped.insert(clamped.end(), {{unknown, 0}, {unknown + 1, 0}});
  }

  const std::vector<double> f = assembler.load(std::int64_t{2} * count);
  std::vector<double> u(f.size());
  foxgrid::Solver<double> solver(
      assembler.matrix(), {.rtol = 1e-7},
      {.coordinates = coordinates, .dimensions = 2, .supports = clamped});
  const foxgrid::SolveResult result = solver.solve(f, u);

  const bool converged = result.status == foxgrid::Status::converged;
  if (context.rank() == context.ranks() - 1) {
    const double theory = 4 * force * std::pow(1.0 * along / across, 3) / (modulus * thickness);
    std::printf("tip %.12g mm, beam theory %.4g mm, %d iterations %s\n", 1e3 * u.back(),
                1e3 * theory, static_cast<int>(result.iterations), result.message.c_str());
  }
  return converged ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int code = 2;
  try {
    code = bend(foxgrid::Context(MPI_COMM_WORLD));
  } catch (const std::exception& error) {  // every rank gets the same one
    std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return code;
}
