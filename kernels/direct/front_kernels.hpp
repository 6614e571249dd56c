// The dense work of a sparse factorization and of its solves. Each has the same bits on any device,
// threads and instruction set.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "kernels/base/integers.hpp"
#include "kernels/base/views.hpp"
#include "kernels/device.hpp"
#include "kernels/direct/front.hpp"

namespace foxgrid::detail {

// Pivots are sought inside a diagonal tile only, so a factor's pattern is known beforehand.
enum class Pivoting {
  none,       // Cholesky, without its square roots
  symmetric,  // LDL', with 1 x 1 and 2 x 2 pivots
  general,    // LU
};

// The elimination of one panel's pivots.
template <class T>
struct PanelStep {
  Front<T> front;
  int tile;
  T* square;  // the factors of the diagonal tile, with L below and U above
  // For each side, the panel's tiles times D. Each is stored alone, and this rank has those of its
  // process row and column.
  T* scaled;

  [[nodiscard]] FOXGRID_HOST_DEVICE T* scaled_tile(int side, int row_tile) const {
    const FrontShape& shape = front.shape;
    return scaled + (std::int64_t{side} * shape.order + shape.start(row_tile)) * shape.width(tile);
  }
};

// Entries from `first` on go from one column to another. Each pointer is to the row `top`.
template <class T>
struct ColumnMove {
  const T* from;
  T* to;
  int from_top;
  int to_top;
  int first;
};

// The lists are on the host. Entry i of a column goes from from_rows[i] to to_rows[i], and an empty
// list stands for i itself.
template <class T>
struct EntryMove {
  std::span<const ColumnMove<T>> columns;
  std::span<const std::int32_t> from_rows;
  std::span<const std::int32_t> to_rows;
  int count;
  bool adds;
};

// to(to_rows[i], c) = or += scale[i] * from(from_rows[i], c). Null stands for i, or for 1.
template <class T>
struct RowMove {
  MatrixView<const T> from;
  const std::int32_t* from_rows;
  MatrixView<T> to;
  const std::int32_t* to_rows;
  int count;
  const T* scale = nullptr;
  bool adds = false;
};

// A front that one rank has whole, and its rows in the solve's vectors.
template <class T>
struct SubtreeFront {
  Front<T> front;
  int first_row;
};

template <class T>
struct Subtrees {
  DeviceSpan<const SubtreeFront<T>> fronts;  // each after its children
  DeviceSpan<const Range> ranges;            // of each subtree's fronts
  const std::int32_t* parent_rows;           // for each row of a border, the same one in the parent
  std::int64_t values;                       // in their factors
};

// A panel's part in a solve. `vectors` has this rank's rows of the front.
template <class T>
struct PanelSolve {
  Front<T> front;
  int tile;
  MatrixView<T> vectors;
  // Forwards, the panel's solved rows. Backwards, each lower tile's product, from partial_row() on.
  MatrixView<T> passed;

  // Those of a process row lie together.
  [[nodiscard]] FOXGRID_HOST_DEVICE int partial_row(int row_tile) const {
    const int count = front.shape.rows.count;
    const int each = (front.shape.tiles() + count - 1) / count;
    return (row_tile % count * each + row_tile / count) * front_tile;
  }
};

template <class T>
class FrontKernels {
 public:
  virtual ~FrontKernels() = default;

  // Allocates the workspace of update, and may fail.
  virtual void prepare(Stream& on) = 0;

  virtual void clear(T* values, std::int64_t count, Stream& on) = 0;
  virtual void move_entries(const EntryMove<T>& move, Stream& on) = 0;
  // Factors the diagonal tile, into its place and into `square`.
  virtual void factor_diagonal(const PanelStep<T>& step, Pivoting pivoting, Stream& on) = 0;
  // Turns this rank's tiles below it into the factor's, and fills their part of `scaled`.
  virtual void solve_panel(const PanelStep<T>& step, Stream& on) = 0;
  // Subtracts the product of `panel` and `scaled` from this rank's panels among `tiles`, as
  // DenseKernels::multiply would. What lies above the diagonal becomes meaningless.
  virtual void update(const PanelStep<T>& step, FrontPanel<T> panel, Range tiles, Stream& on) = 0;

  virtual void move_rows(const RowMove<T>& move, Stream& on) = 0;
  virtual void forward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) = 0;
  virtual void backward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) = 0;
  // The owner of the diagonal tile calls the first and the last, and its process column the others.
  virtual void forward_diagonal(const PanelSolve<T>& step, Stream& on) = 0;
  virtual void forward_below(const PanelSolve<T>& step, Stream& on) = 0;
  virtual void backward_below(const PanelSolve<T>& step, Stream& on) = 0;
  virtual void backward_diagonal(const PanelSolve<T>& step, Stream& on) = 0;
};

// Factors a dense matrix on a CPU device, as it would a diagonal tile. Only lost pivots are
// replaced.
template <class T>
void factor_square(Device& cpu, std::span<T> values, std::span<Pivot<T>> pivots, Pivoting pivoting);

// Deals `count` items to the threads of a CPU device, as they become free. Each call gets its
// thread's number, and kernels that stay on that thread.
template <class T>
void share_among_threads(Device& cpu, std::int64_t count,
                         const std::function<void(std::int64_t, int, FrontKernels<T>&)>& work);

}  // namespace foxgrid::detail
