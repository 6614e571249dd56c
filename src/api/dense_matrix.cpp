#include "foxgrid/dense_matrix.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "api/session.hpp"
#include "foxgrid/gemm.hpp"

namespace foxgrid {

using namespace detail;

namespace {

BlockCyclic resolve(const Communicator& comm, std::int64_t rows, std::int64_t cols, Layout layout) {
  Grid& grid = layout.grid;
  require_same(comm, "a dense matrix's size and layout",
               fmt::format("{} {} {} {} {} {}", rows, cols, grid.rows, grid.cols, layout.block_rows,
                           layout.block_cols));
  if (rows < 0 || cols < 0 || layout.block_rows < 0 || layout.block_cols < 0) {
    throw refusal("a matrix cannot be {} x {} in blocks of {} x {}", rows, cols, layout.block_rows,
                  layout.block_cols);
  }
  if (grid.rows == 0 && grid.cols == 0) grid = choose_grid(comm.size(), 1, 1);
  if (grid.rows < 1 || std::int64_t{grid.rows} * grid.cols != comm.size()) {
    throw refusal("a {}x{} grid does not fit the {} ranks", grid.rows, grid.cols, comm.size());
  }
  BlockCyclic result = checkerboard(comm, grid.rows, rows, cols);
  const auto set_block = [](Axis& axis, std::int64_t block) {
    if (block > 0) axis.block = std::min(block, std::max<std::int64_t>(axis.size, 1));
  };
  set_block(result.rows, layout.block_rows);
  set_block(result.cols, layout.block_cols);
  return result;
}

}  // namespace

template <class T>
DenseMatrix<T>::DenseMatrix(const Context& context, std::int64_t rows, std::int64_t cols,
                            const Layout& layout) {
  const SessionPointer& session = Access::session(context);
  state_ = session->guard([&] {
    return std::make_unique<DenseState<T>>(
        DenseState<T>{session, {*session, resolve(session->comm(), rows, cols, layout)}});
  });
}

template <class T>
DenseMatrix<T>::DenseMatrix(DenseMatrix&&) noexcept = default;
template <class T>
DenseMatrix<T>& DenseMatrix<T>::operator=(DenseMatrix&&) noexcept = default;
template <class T>
DenseMatrix<T>::~DenseMatrix() = default;

template <class T>
std::int64_t DenseMatrix<T>::rows() const {
  return state_->matrix.layout().rows.size;
}

template <class T>
std::int64_t DenseMatrix<T>::cols() const {
  return state_->matrix.layout().cols.size;
}

template <class T>
Layout DenseMatrix<T>::layout() const {
  const BlockCyclic& layout = state_->matrix.layout();
  return {{layout.rows.parts, layout.cols.parts}, layout.rows.block, layout.cols.block};
}

template <class T>
std::int64_t DenseMatrix<T>::local_rows() const {
  return state_->matrix.layout().rows.count();
}

template <class T>
std::int64_t DenseMatrix<T>::local_cols() const {
  return state_->matrix.layout().cols.count();
}

template <class T>
std::int64_t DenseMatrix<T>::global_row(std::int64_t local_row) const {
  return state_->matrix.layout().rows.global(local_row);
}

template <class T>
std::int64_t DenseMatrix<T>::global_col(std::int64_t local_col) const {
  return state_->matrix.layout().cols.global(local_col);
}

template <class T>
std::vector<T> DenseMatrix<T>::local_values() const {
  Session& session = *state_->session;
  return session.guard([&] {
    std::vector<T> values;
    agree(session.comm(), [&] {
      values = downloaded(session.device(), state_->matrix.read().local.flat(), session.compute());
    });
    return values;
  });
}

template <class T>
void DenseMatrix<T>::set_local_values(std::span<const T> values) {
  Session& session = *state_->session;
  const DeviceSpan<T> local = state_->matrix.view().local.flat();
  session.guard([&] {
    agree(session.comm(), [&] {
      if (std::ssize(values) == local.size()) return;
      throw bad_input("size mismatch: rank {} has {} x {} entries, but was given {} values",
                      session.comm().rank(), local_rows(), local_cols(), values.size());
    });
    upload(session.device(), values, local, session.compute());
  });
}

template <class T>
std::uint64_t DenseMatrix<T>::checksum() const {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  Session& session = *state_->session;
  const GridView<const T> matrix = state_->matrix.read();
  return session.guard([&] {
    std::uint64_t sum = 0;
    agree(session.comm(), [&] {
      for_each_column(session, matrix.local, [&](std::int64_t j, std::span<const T> column) {
        const std::int64_t before = global_col(j) * rows();
        for (std::int64_t i = 0; i < std::ssize(column); ++i) {
          // Which NaN an operation gives differs between machines.
          const T value = std::isnan(column[i]) ? std::numeric_limits<T>::quiet_NaN() : column[i];
          sum += hash_pair(before + global_row(i), std::bit_cast<Bits>(value));
        }
      });
    });
    return session.comm().reduced(sum, MPI_SUM);
  });
}

template class DenseMatrix<float>;
template class DenseMatrix<double>;

}  // namespace foxgrid
