// Moves blocks between where a matrix is stored and where they are worked on. It sees only real
// numbers: a complex matrix is a real one with twice the rows, and transposes are left to the BLAS.
#pragma once

#include <functional>
#include <optional>

#include "dense/windows.hpp"
#include "kernels/dense_kernels.hpp"
#include "kernels/library_kernels.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail::fox {

// What a rank works on at some step: nothing, or one window of rows and one of columns.
struct Block {
  const Window* rows = nullptr;
  const Window* cols = nullptr;
};
using BlockOfRank = std::function<Block(int rank)>;

template <class T>
class Mover {
 public:
  // Has a product's workspace: `values` in all, with two messages of `message_values` among them.
  // If there is a `scratch`, it lies there, which is enlarged as needed.
  Mover(Runtime& runtime, std::int64_t values, std::int64_t message_values,
        Buffer<std::byte>* scratch = nullptr);

  // To be filled and uploaded before anything moves.
  [[nodiscard]] IndexLists& lists() { return lists_; }
  // The next part of the workspace.
  DeviceSpan<T> take(std::int64_t values);

  // The block where it is stored, if this rank has all of it, in order.
  static std::optional<MatrixView<T>> in_place(MatrixView<T> local, const Block& block);
  // Copies what this rank stores of a block.
  void pack(MatrixView<T> local, const Block& block, MatrixView<T> to, Stream& on);
  // Collective. Every rank gets its block in `to`, unless it gives none as the block is in place.
  void fetch(const Distributed<T>& from, const BlockOfRank& block_of_rank,
             std::optional<MatrixView<T>> to, Stream& on);
  // Collective. Every rank adds `from` to its block, in each replica. It gives none if it has
  // worked in place.
  void add(std::optional<MatrixView<T>> from, const BlockOfRank& block_of_rank,
           const Distributed<T>& to, Stream& on);

 private:
  struct Selection {
    MatrixView<T> matrix;
    Indices rows;
    Indices cols;

    [[nodiscard]] bool empty() const { return rows.count == 0 || cols.count == 0; }
    [[nodiscard]] bool is_block() const { return rows.is_run() && cols.is_run(); }
    [[nodiscard]] bool is_flat() const { return is_block() && rows.count == matrix.stride(); }
    [[nodiscard]] MatrixView<T> block() const {
      return block_of(matrix, {rows.first, rows.first + rows.count},
                      {cols.first, cols.first + cols.count});
    }
  };

  [[nodiscard]] Selection stored(MatrixView<T> local, const Block& block) const;
  // The places in this rank's block of what another rank stores.
  [[nodiscard]] Selection places(std::optional<MatrixView<T>> values, const Block& block,
                                 const Placement& placement, int rank) const;
  // Sends one selection and receives the other. A rank's own goes straight across.
  void pass(const Selection& out, int receiver, const Selection& in, int sender, bool adds,
            Stream& on);
  MatrixView<T> gathered(const Selection& from, DeviceSpan<T> room, Stream& on);

  Runtime& runtime_;
  DenseKernels<T>& dense_;
  LibraryKernels<T>& library_;
  IndexLists lists_;
  Buffer<std::byte> own_scratch_;
  DeviceSpan<T> workspace_;
  std::int64_t taken_ = 0;
  DeviceSpan<T> outgoing_;
  DeviceSpan<T> incoming_;
};

}  // namespace foxgrid::detail::fox
