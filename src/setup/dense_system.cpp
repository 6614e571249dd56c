#include "setup/dense_system.hpp"

#include <bit>
#include <cmath>

#include "dense/dense_operator.hpp"
#include "dense/redistribute.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "setup/entry_checks.hpp"

namespace foxgrid::detail {

template <class T>
DenseSystem<T>::DenseSystem(Runtime& runtime, GridView<const T> a) : runtime_(runtime), a_(a) {
  if (a.layout.rows.size != a.layout.cols.size) {
    throw refusal("the matrix of a system must be square, but it is {} x {}", a.layout.rows.size,
                  a.layout.cols.size);
  }
  a_.layout = operator_layout(a.layout);
  if (!a_.layout.matches(a.layout)) {
    a_ = copy_.emplace(redistributed(runtime, a, false, a_.layout)).read();
  }
  partition_ = vector_partition(a_.layout);
}

template <class T>
const RowMatrix<T>& DenseSystem<T>::sparse_rows() const {
  if (sparse_rows_) return *sparse_rows_;
  std::vector<Triplet<T>> entries;
  agree(runtime_.comm(), [&] {
    for_each_column(runtime_, a_.local, [&](std::int64_t j, std::span<const T> column) {
      for (std::int64_t i = 0; i < std::ssize(column); ++i) {
        if (column[i] != 0)
          entries.push_back({a_.layout.rows.global(i), a_.layout.cols.global(j), column[i]});
      }
    });
  });
  return sparse_rows_.emplace(number_columns(
      runtime_, assemble_rows(runtime_, std::move(entries), partition_), partition_, partition_));
}

template <class T>
RowStatistics<T> DenseSystem<T>::row_statistics() const {
  const Range rows = a_.layout.rows.range();
  const std::int64_t first_col = a_.layout.cols.range().first;
  RowStatistics<T> statistics;
  std::vector<std::uint64_t> sums_of_bits;
  agree(runtime_.comm(), [&] {
    sums_of_bits.resize(rows.size());
    statistics.diagonal.resize(rows.size());
    statistics.largest_other.resize(rows.size());
    for_each_column(runtime_, a_.local, [&](std::int64_t j, std::span<const T> column) {
      const std::int64_t col = first_col + j;
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        const std::int64_t row = rows.first + i;
        require_finite(column[i], "the matrix", row, col);
        sums_of_bits[i] += std::bit_cast<BitsOf<T>>(column[i] + 0);
        if (row == col) {
          statistics.diagonal[i] = column[i];
        } else if (column[i] != 0) {
          statistics.largest_other[i] = std::max(statistics.largest_other[i], std::abs(column[i]));
          ++(col < row ? statistics.below : statistics.above);
        }
      }
    });
  });

  const Communicator& process_row = runtime_.grid(a_.layout.rows.parts).along_row().comm();
  const Range own = partition_.of(runtime_.comm().rank());
  const auto keep_own = [&](auto& values, MPI_Op op) {
    process_row.reduce(std::span(values), op);
    values.resize(own.last - rows.first);
    values.erase(values.begin(), values.begin() + (own.first - rows.first));
  };
  keep_own(statistics.diagonal, MPI_SUM);
  keep_own(statistics.largest_other, MPI_MAX);
  keep_own(sums_of_bits, MPI_SUM);
  for (std::int64_t i = 0; i < own.size(); ++i)
    statistics.checksum += hash_pair(own.first + i, sums_of_bits[i]);
  return statistics;
}

template <class T>
SymmetryCheck DenseSystem<T>::check_symmetry(const RowStatistics<T>& /*statistics*/,
                                             bool /*finds_first*/) const {
  const Range rows = a_.layout.rows.range();
  const Range cols = a_.layout.cols.range();
  // The block needs the diagonal entries of both its rows and its columns.
  std::vector<T> row_diagonal;
  std::vector<T> col_diagonal;
  agree(runtime_.comm(), [&] {
    row_diagonal.resize(rows.size());
    col_diagonal.resize(cols.size());
    for_each_column(runtime_, a_.local, [&](std::int64_t j, std::span<const T> column) {
      const std::int64_t i = cols.first + j - rows.first;
      if (rows.contains(cols.first + j)) row_diagonal[i] = col_diagonal[j] = column[i];
    });
  });
  const ProcessGrid& grid = runtime_.grid(a_.layout.rows.parts);
  grid.along_row().comm().reduce(std::span(row_diagonal), MPI_SUM);
  grid.along_column().comm().reduce(std::span(col_diagonal), MPI_SUM);

  const GridMatrix<T> transpose = redistributed(runtime_, a_, true, a_.layout);
  AsymmetrySearch<T> search;
  ColumnReader<T> mirrors(runtime_, transpose.read().local);
  agree(runtime_.comm(), [&] {
    for_each_column(runtime_, a_.local, [&](std::int64_t j, std::span<const T> column) {
      const std::span<const T> mirror = mirrors[j];
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        if (column[i] == mirror[i]) continue;
        search.compare(rows.first + i, cols.first + j, column[i], mirror[i], row_diagonal[i],
                       col_diagonal[j]);
      }
    });
  });
  return search.result();
}

template <class T>
std::unique_ptr<Operator<T>> DenseSystem<T>::make_operator(T factor, SparseLayoutOptions /*layout*/,
                                                           Kernel kernel) const {
  DenseKernel choice = DenseKernel::shared;
  if (kernel == Kernel::row) choice = DenseKernel::row;
  if (kernel == Kernel::warp) choice = DenseKernel::warp;
  return make_dense_operator(runtime_, a_, factor, choice);
}

template <class T>
GridMatrix<T> DenseSystem<T>::on_root(T factor) const {
  GridMatrix<T> whole = redistributed(runtime_, a_, false, root_layout(a_.layout));
  agree(runtime_.comm(), [&] {
    LibraryKernels<T>& library = *runtime_.device().kernels<T>().library;
    library.gemm(0, {}, {}, factor, whole.view().local, runtime_.compute());  // only scales
  });
  return whole;
}

template <class T>
std::unique_ptr<SystemMatrix<T>> DenseSystem<T>::dense_copy() const {
  auto copy = std::make_unique<DenseSystem>(runtime_, a_);
  copy->a_ = copy->copy_.emplace(redistributed(runtime_, a_, false, a_.layout)).read();
  return copy;
}

template class DenseSystem<float>;
template class DenseSystem<double>;

}  // namespace foxgrid::detail
