#include "io/matrices/layouts.hpp"

#include <algorithm>
#include <optional>

#include "dense/redistribute.hpp"
#include "io/arrays/item_types.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "kernels/sparse/conversions.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
Conversions<T>& conversions_of(Runtime& runtime) {
  return runtime.device().kernels<T>().library->conversions(runtime.compute());
}

// Calls body(rows) for strips of about `window` positions, since the libraries count in 32 bits.
template <class Body>
void for_each_strip(std::int64_t rows, std::int64_t cols, std::int64_t window, const Body& body) {
  const std::int64_t height = std::max<std::int64_t>(1, window / std::max<std::int64_t>(cols, 1));
  for (std::int64_t top = 0; top < rows; top += height) {
    body(Range{top, std::min(top + height, rows)});
  }
}

// Some rows on the device, with room for their entries.
CsrBlock<double> strip_outline(Runtime& runtime, const Csr<double>& csr, Range rows) {
  std::vector<std::int32_t> starts;
  for (std::int64_t i = rows.first; i <= rows.last; ++i) {
    starts.push_back(
        narrow<std::int32_t>(csr.starts[i] - csr.starts[rows.first], "entries in a row"));
  }
  Device& device = runtime.device();
  return {static_cast<std::int32_t>(rows.size()),
          0,
          uploaded(device, starts, runtime.compute()),
          {device, starts.back()},
          {device, starts.back()}};
}

}  // namespace

template <class T>
SparseRows sparse_of(Runtime& runtime, GridView<const T> matrix, std::int64_t window) {
  const Communicator& comm = runtime.comm();
  SparseRows sparse{matrix.layout.rows.size, matrix.layout.cols.size, {}, real_type<T>};
  const BlockCyclic by_rows = checkerboard(comm, comm.size(), sparse.rows, sparse.cols);
  std::optional<GridMatrix<T>> copy;
  if (!matrix.layout.matches(by_rows)) {
    matrix = copy.emplace(redistributed(runtime, matrix, false, by_rows)).read();
  }
  Csr<double>& own = sparse.own;
  agree(comm, [&] {
    Conversions<T>& conversions = conversions_of<T>(runtime);
    const auto append = [&](auto& to, const auto& buffer, std::int64_t skipped) {
      const auto items = downloaded(runtime.device(), buffer.span(), runtime.compute());
      to.insert(to.end(), items.begin() + skipped, items.end());
    };
    for_each_strip(matrix.local.rows(), sparse.cols, window, [&](Range rows) {
      const CsrBlock<T> strip = conversions.dense_to_csr(
          matrix.local.row_range(rows.first, rows.size()), runtime.compute());
      append(own.starts, strip.starts, 1);
      for (auto i = rows.first; i < rows.last; ++i) own.starts[i + 1] += own.starts[rows.first];
      append(own.columns, strip.columns, 0);
      append(own.values, strip.values, 0);
    });
  });
  return sparse;
}

GridMatrix<double> dense_of(Runtime& runtime, const SparseRows& matrix, std::int64_t window) {
  const Communicator& comm = runtime.comm();
  GridMatrix<double> dense(runtime, checkerboard(comm, comm.size(), matrix.rows, matrix.cols));
  const Csr<double>& own = matrix.own;
  agree(comm, [&] {
    Conversions<double>& conversions = conversions_of<double>(runtime);
    for_each_strip(own.rows(), matrix.cols, window, [&](Range rows) {
      CsrBlock<double> strip = strip_outline(runtime, own, rows);
      strip.cols = static_cast<std::int32_t>(matrix.cols);
      const auto entries = [&](const auto& list) {
        return std::span(list).subspan(own.starts[rows.first], strip.values.size());
      };
      const std::vector<std::int32_t> columns(entries(own.columns).begin(),
                                              entries(own.columns).end());
      upload(runtime.device(), columns, strip.columns.span(), runtime.compute());
      upload(runtime.device(), entries(own.values), strip.values.span(), runtime.compute());
      conversions.csr_to_dense(strip, dense.view().local.row_range(rows.first, rows.size()),
                               runtime.compute());
    });
  });
  return dense;
}

// The entries keep their order, so their columns and values stay on the host.
void make_coo(Runtime& runtime, SparseRows& matrix, std::int64_t window) {
  const Csr<double>& own = matrix.own;
  const std::int64_t first_row = runtime.comm().sum_before(own.rows());
  agree(runtime.comm(), [&] {
    Conversions<double>& conversions = conversions_of<double>(runtime);
    matrix.entry_rows.reserve(own.values.size());
    for (Range rows; rows.last < own.rows();) {
      rows = {rows.last, rows.last + 1};
      while (rows.last < own.rows() && rows.size() < window &&
             own.starts[rows.last + 1] - own.starts[rows.first] <= window) {
        ++rows.last;
      }
      const CooBlock<double> strip =
          conversions.csr_to_coo(strip_outline(runtime, own, rows), runtime.compute());
      for (const std::int32_t row :
           downloaded(runtime.device(), strip.row_indices.span(), runtime.compute())) {
        matrix.entry_rows.push_back(first_row + rows.first + row);
      }
    }
  });
  matrix.is_coo = true;
}

template SparseRows sparse_of(Runtime&, GridView<const float>, std::int64_t);
template SparseRows sparse_of(Runtime&, GridView<const double>, std::int64_t);

}  // namespace foxgrid::detail
