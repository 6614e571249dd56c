#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "foxgrid/context.hpp"

namespace foxgrid {
namespace detail {
template <class T>
struct DenseState;
}

// The ranks as a grid, numbered along its rows. 0 x 0 is the squarest one.
struct Grid {
  int rows = 0;
  int cols = 0;
};

// Blocks are dealt to the grid's rows and columns in turn, as in ScaLAPACK. A block size of 0
// gives each rank one block: a checkerboard.
struct Layout {
  Grid grid = {};
  std::int64_t block_rows = 0;
  std::int64_t block_cols = 0;
};

// A block-cyclic matrix of float or double, in the memory of the context's device.
template <class T>
class FOXGRID_EXPORT DenseMatrix {
 public:
  // Collective. All zeros.
  DenseMatrix(const Context& context, std::int64_t rows, std::int64_t cols,
              const Layout& layout = {});
  DenseMatrix(DenseMatrix&& other) noexcept;
  DenseMatrix& operator=(DenseMatrix&& other) noexcept;
  ~DenseMatrix();

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  // With the defaults filled in.
  [[nodiscard]] Layout layout() const;

  // This rank's part, and where its rows and columns are in the whole. All count from 0.
  [[nodiscard]] std::int64_t local_rows() const;
  [[nodiscard]] std::int64_t local_cols() const;
  [[nodiscard]] std::int64_t global_row(std::int64_t local_row) const;
  [[nodiscard]] std::int64_t global_col(std::int64_t local_col) const;

  // Collective. Copy this rank's part to and from the host, column after column.
  [[nodiscard]] std::vector<T> local_values() const;
  void set_local_values(std::span<const T> values);

  // Collective. A hash of every entry's bits and place, which does not depend on the layout. All
  // NaNs count as one.
  [[nodiscard]] std::uint64_t checksum() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::DenseState<T>> state_;
};

}  // namespace foxgrid
