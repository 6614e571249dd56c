// C = A A' by Fox's algorithm. A is a lower triangle of ones, so C(i, j) = min(i, j) + 1.
#include <algorithm>
#include <cstdio>
#include <foxgrid/foxgrid.hpp>
#include <vector>

namespace {

// This rank's entries, column after column.
template <class Entry>
std::vector<double> local_part(const foxgrid::DenseMatrix<double>& matrix, const Entry& entry) {
  std::vector<double> values;
  for (std::int64_t j = 0; j < matrix.local_cols(); ++j) {
    for (std::int64_t i = 0; i < matrix.local_rows(); ++i) {
      values.push_back(static_cast<double>(entry(matrix.global_row(i), matrix.global_col(j))));
    }
  }
  return values;
}

bool multiply(const foxgrid::Context& context) {
  constexpr std::int64_t n = 500;
  foxgrid::DenseMatrix<double> a(context, n, n);
  foxgrid::DenseMatrix<double> c(context, n, n);
  a.set_local_values(local_part(a, [](auto i, auto j) { return i >= j ? 1 : 0; }));

  foxgrid::gemm(1, a, a, 0, c, {.transpose_b = true});

  if (context.rank() == 0) {
    std::printf("multiplied on a %dx%d grid\n", c.layout().grid.rows, c.layout().grid.cols);
  }
  return c.local_values() == local_part(c, [](auto i, auto j) { return std::min(i, j) + 1; });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool is_right = multiply(foxgrid::Context(MPI_COMM_WORLD));
  MPI_Finalize();
  return is_right ? 0 : 1;
}
