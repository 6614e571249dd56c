// Writes the benchmarks' systems, with varying coefficients, as PETSc binary files.
// Usage: bench_inputs FOLDER. Files that are there already are kept.
#include <cmath>
#include <filesystem>

#include "io/generators/mesh_matrices.hpp"
#include "petsc.hpp"

namespace foxgrid::bench {
namespace {

using detail::Extent;
using AddRow = std::function<void(std::int64_t, Csr<double>&)>;

// From 0.1 to 10.
double coefficient(std::int64_t i, std::int64_t j) { return std::pow(10, 2 * random_at(i, j) - 1); }

// Each edge has its own conductance.
void add_diffusion_row(std::int64_t side, std::int64_t row, Csr<double>& to) {
  const std::int64_t first = std::ssize(to.columns);
  detail::add_poisson_row({side, side, side}, 3, row, to);
  double sum = static_cast<double>(7 - (std::ssize(to.columns) - first));  // the walls
  std::int64_t diagonal = 0;
  for (std::int64_t e = first; e < std::ssize(to.columns); ++e) {
    if (to.columns[e] == row) {
      diagonal = e;
    } else {
      to.values[e] = -coefficient(std::min(row, to.columns[e]), std::max(row, to.columns[e]));
      sum -= to.values[e];
    }
  }
  to.values[diagonal] = sum;
}

// The same in a cube with a tenth of its points missing at random, so that neighbouring rows have
// different offsets, as on an unstructured mesh.
class PorousCube {
 public:
  explicit PorousCube(std::int64_t side) : side_(side), row_of_(side * side * side, -1) {
    for (std::int64_t point = 0; point < std::ssize(row_of_); ++point) {
      if (random_at(point, -2) < 0.1) continue;
      row_of_[point] = rows();
      points_.push_back(point);
    }
  }

  [[nodiscard]] std::int64_t rows() const { return std::ssize(points_); }

  // A hole takes its edges with it. A little of the diagonal stays, for a point with no others.
  void add_row(std::int64_t row, Csr<double>& to) const {
    Csr<double> whole;
    add_diffusion_row(side_, points_[row], whole);
    double lost = 0;
    for (std::size_t e = 0; e < whole.columns.size(); ++e)
      lost += row_of_[whole.columns[e]] < 0 ? 0.999 * whole.values[e] : 0;
    for (std::size_t e = 0; e < whole.columns.size(); ++e) {
      const std::int64_t column = row_of_[whole.columns[e]];
      if (column >= 0) to.add(column, whole.values[e] + (column == row ? lost : 0));
    }
  }

 private:
  std::int64_t side_;
  std::vector<std::int64_t> row_of_;
  std::vector<std::int64_t> points_;
};

// Of a unit cube with trilinear shapes and Poisson's ratio 0.3, between unknown i of corner a and
// unknown j of corner b. A corner has a bit for each axis.
double cube_stiffness(int a, int i, int b, int j) {
  const auto gradients = [&](int of_a, int of_b) {
    int product = 1;
    for (int d = 0; d < 3; ++d) {
      const int slope_a = (a >> d & 1) != 0 ? 1 : -1;
      const int slope_b = (b >> d & 1) != 0 ? 1 : -1;
      if (d == of_a && d == of_b) {
        product *= 6 * slope_a * slope_b;
      } else if (d == of_a || d == of_b) {
        product *= 3 * (d == of_a ? slope_a : slope_b);
      } else {
        product *= slope_a == slope_b ? 2 : 1;
      }
    }
    return product;
  };
  const int laplacian = i == j ? gradients(0, 0) + gradients(1, 1) + gradients(2, 2) : 0;
  return (15 * gradients(i, j) + 10 * (gradients(j, i) + laplacian)) / (26.0 * 216);
}

// The beam of add_elasticity_row, where each element has its own Young's modulus.
void add_beam_row(const Extent& elements, std::int64_t row, Csr<double>& to) {
  const std::int64_t first = std::ssize(to.columns);
  detail::add_elasticity_row(elements, row, to);
  std::fill(to.values.begin() + first, to.values.end(), 0);
  const Extent own = detail::beam_node_place(elements, row / 3);
  for (int a = 7; a >= 0; --a) {  // by rising element, so that mirrors have the same sum
    const Extent element{own[0] - (a >> 0 & 1), own[1] - (a >> 1 & 1), own[2] - (a >> 2 & 1)};
    const auto is_inside = [&](int d) { return Range{0, elements[d]}.contains(element[d]); };
    if (!is_inside(0) || !is_inside(1) || !is_inside(2)) continue;
    const double modulus = coefficient(element[0], element[1] << 20 | element[2]);
    for (std::int64_t e = first; e < std::ssize(to.columns); ++e) {
      const Extent other = detail::beam_node_place(elements, to.columns[e] / 3);
      int b = 0;
      for (int d = 0; d < 3; ++d) {
        b |= Range{0, 2}.contains(other[d] - element[d]) ? (other[d] > element[d] ? 1 << d : 0) : 8;
      }
      if (b >= 8) continue;
      to.values[e] += modulus * cube_stiffness(a, static_cast<int>(row % 3), b,
                                               static_cast<int>(to.columns[e] % 3));
    }
  }
}

template <class... Objects>
void save(const std::string& path, const Objects&... objects) {
  const Viewer file = open_binary(path + ".part", FILE_MODE_WRITE);
  (check(PetscObjectView(reinterpret_cast<PetscObject>(objects.get()), file.get())), ...);
  if (world_rank() == 0) std::filesystem::rename(path + ".part", path);
}

bool is_missing(const std::string& path) {
  int missing = std::filesystem::exists(path) ? 0 : 1;
  MPI_Bcast(&missing, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return missing != 0;
}

// The matrix, and then a random load.
void write_system(const Context& context, const std::string& path, std::int64_t n,
                  const AddRow& add_row) {
  if (!is_missing(path)) return;
  LocalSystem system{MPI_COMM_WORLD, detail::even_share(n, context.rank(), context.ranks())};
  for (std::int64_t row = system.own.first; row < system.own.last; ++row) {
    add_row(row, system.rows);
    system.rows.end_row();
    system.b.push_back(random_at(row, -1));
  }
  save(path, petsc_matrix(system, MATAIJ), wrap(system.comm, system.b));
}

void write_beam(const Context& context, const std::string& name, std::int64_t length) {
  const Extent elements{length, 31, 31};
  const std::int64_t nodes = length * 32 * 32;
  write_system(context, name + ".petsc", 3 * nodes,
               [&](std::int64_t row, Csr<double>& to) { add_beam_row(elements, row, to); });
  const Range own = detail::even_share(nodes, context.rank(), context.ranks());
  std::vector<double> places;
  for (std::int64_t node = own.first; node < own.last; ++node) {
    for (const std::int64_t along : detail::beam_node_place(elements, node))
      places.push_back(static_cast<double>(along));
  }
  save(name + ".nodes.petsc", wrap(MPI_COMM_WORLD, places));
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  return with_petsc(argc, argv, [](const foxgrid::Context& context, const std::string& folder) {
    for (const std::int64_t side : {100, 200}) {
      write_system(context, fmt::format("{}/diffusion{}.petsc", folder, side), side * side * side,
                   [=](std::int64_t row, Csr<double>& to) { add_diffusion_row(side, row, to); });
    }
    const PorousCube porous(104);
    write_system(context, folder + "/porous.petsc", porous.rows(),
                 [&](std::int64_t row, Csr<double>& to) { porous.add_row(row, to); });
    for (const std::int64_t length : {80, 163})
      write_beam(context, fmt::format("{}/beam{}", folder, length), length);
  });
}
