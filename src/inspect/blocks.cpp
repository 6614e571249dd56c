// A band fills squares of any size well. What marks true blocks is that the entries fall into
// clearly more squares when the mesh of squares is moved by one row and one column.
#include "inspect/blocks.hpp"

#include <algorithm>
#include <vector>

#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

constexpr int largest_block = 6;
constexpr std::int64_t sampled_entries = std::int64_t{1} << 18;

struct SquareCount {
  std::int64_t strips = 0;  // of `size` rows
  std::int64_t squares = 0;
  std::int64_t entries = 0;

  [[nodiscard]] double squares_each() const {
    return static_cast<double>(squares) / static_cast<double>(strips);
  }
};

// Collective. Over every stride-th window, with the mesh moved by `shift`.
SquareCount count_squares(const Communicator& comm, std::int64_t n, std::int64_t first_row,
                          const Csr<double>& own, std::int64_t stride, int size, int shift) {
  SquareCount count;
  agree(comm, [&] {
    std::vector<std::int64_t> squares;
    for (std::int64_t top = 0; top < own.rows(); top += block_window) {
      if ((first_row + top) / block_window % stride != 0) continue;
      const std::int64_t end = std::min(top + block_window, own.rows());
      for (std::int64_t i = top + shift; i + size <= end; i += size) {
        squares.clear();
        for (std::int64_t e = own.starts[i]; e < own.starts[i + size]; ++e) {
          squares.push_back((own.columns[e] + n - shift) % n / size);
        }
        std::sort(squares.begin(), squares.end());
        ++count.strips;
        count.entries += std::ssize(squares);
        count.squares += std::unique(squares.begin(), squares.end()) - squares.begin();
      }
    }
  });
  return {comm.reduced(count.strips, MPI_SUM), comm.reduced(count.squares, MPI_SUM),
          comm.reduced(count.entries, MPI_SUM)};
}

}  // namespace

Blocks find_blocks(const Communicator& comm, std::int64_t n, std::int64_t first_row,
                   const Csr<double>& own) {
  constexpr double least_fill = 0.55;  // squares of twice the true side are at most half full
  constexpr double least_gain = 1.25;
  const std::int64_t stride = 1 + comm.reduced(own.starts.back(), MPI_SUM) / sampled_entries;
  // A larger size wins unless it is clearly emptier.
  constexpr double emptier = 0.9;
  Blocks best;
  double fullest = 0;
  for (int size = 2; size <= largest_block; ++size) {
    if (n % size != 0 || n / size < 2) continue;
    const SquareCount aligned = count_squares(comm, n, first_row, own, stride, size, 0);
    if (aligned.squares == 0) continue;
    const double fill =
        static_cast<double>(aligned.entries) / static_cast<double>(aligned.squares * size * size);
    if (fill < std::max(least_fill, emptier * fullest)) continue;
    const SquareCount moved = count_squares(comm, n, first_row, own, stride, size, 1);
    if (moved.squares_each() < least_gain * aligned.squares_each()) continue;
    best = {size, fill};
    fullest = std::max(fullest, fill);
  }
  return best;
}

}  // namespace foxgrid::detail
