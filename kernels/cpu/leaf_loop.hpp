// The loop over leaves and columns that all solver kernels share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cpu/leaf_kernels.hpp"
#include "kernels/cpu/team.hpp"
#include "kernels/vector/product.hpp"

namespace foxgrid::detail::cpu {

struct ColumnSet {
  std::int64_t count = 0;
  ActiveColumns active = {};

  [[nodiscard]] bool runs(std::int64_t column) const {
    return active.empty() || active.data()[column].running();
  }
};

// One thread's part: calls body(leaf, column) for the running columns, and adds the LeafSums
// that it returns to that column's part of `sums`. Columns go in groups, so that a leaf of the
// matrix is read from memory once for the whole group.
template <class Body>
void sum_over_leaves(Range leaves, const ColumnSet& columns, DeviceSpan<ExactSum> sums, int threads,
                     const Body& body) {
  constexpr std::int64_t group = 8;
  const std::int64_t per_column = columns.count == 1 ? sums.size() : sums.size() / columns.count;
  std::array<ExactSum, group * std::tuple_size_v<LeafSums>> own;
  for (std::int64_t first = 0; first < columns.count; first += group) {
    const std::int64_t width = std::min(group, columns.count - first);
    ExactSum* const totals = sums.data() + first * per_column;
    ExactSum* const to = threads > 1 ? own.data() : totals;
    if (threads > 1) std::fill_n(to, width * per_column, ExactSum{});
    for (std::int64_t leaf = leaves.first; leaf < leaves.last; ++leaf) {
      for (std::int64_t c = 0; c < width; ++c) {
        if (!columns.runs(first + c)) continue;
        const LeafSums terms = body(leaf, first + c);
        for (std::int64_t s = 0; s < per_column; ++s) to[c * per_column + s].add(terms[s]);
      }
    }
    if (threads == 1 || per_column == 0) continue;
#pragma omp critical(foxgrid_leaf_sums)
    for (std::int64_t s = 0; s < width * per_column; ++s) totals[s].add(own[s]);
  }
}

// About what a step moves for one column.
template <class T>
std::int64_t vector_pass_bytes(Leaves leaves) {
  return leaves.padded_rows * std::int64_t{4 * sizeof(T)};
}

// A step that goes backwards starts on what the one before it left in cache, and ends where the
// next one starts.
enum class Sweep { forwards, backwards };

// Calls body(rows, column) for every leaf, on the whole team.
template <class T, Sweep Way = Sweep::forwards, class Body>
void for_each_leaf(const Team& team, Leaves leaves, const ColumnSet& columns,
                   DeviceSpan<ExactSum> sums, const Body& body) {
  team.run(vector_pass_bytes<T>(leaves) * columns.count, [&](int thread, int threads) {
    const Range own = even_share(leaves.count(), thread, threads);
    sum_over_leaves(own, columns, sums, threads, [&](std::int64_t leaf, std::int64_t column) {
      return body(leaves.rows(Way == Sweep::forwards ? leaf : own.first + own.last - 1 - leaf),
                  column);
    });
  });
}

// Null if there are no vectors.
template <class T>
T* at(MatrixView<T> vectors, Range rows, std::int64_t column) {
  return vectors.cols() == 0 ? nullptr : vectors.column(column).data() + rows.first;
}

// Null for the identity.
template <class T>
const T* at(DeviceSpan<const T> diagonal, Range rows) {
  return diagonal.empty() ? nullptr : diagonal.data() + rows.first;
}

template <class T>
LeafDiagonals<T> at(const Diagonals<T>& diagonals, Range rows) {
  return {at(diagonals.weights, rows), at(diagonals.preconditioner, rows)};
}

// What fuse() will read.
template <class T>
PrefetchTargets<T> operands_of(const Product<T>& product, Range rows, std::int64_t column) {
  PrefetchTargets<T> operands{at(product.other, rows, column), at(product.base, rows, column),
                              at(product.diagonals.preconditioner, rows)};
  std::replace(operands.begin(), operands.end(), static_cast<const T*>(nullptr),
               static_cast<const T*>(at(product.y, rows, column)));
  return operands;
}

// The fused part of a product, once y holds Ax on these rows.
template <class T>
LeafSums fuse(const LeafKernels<T>& leaf, const Product<T>& product, Range rows,
              std::int64_t column) {
  if (summation_of(product.fusion) != Summation::plain) return {};
  const T* other = at(product.other, rows, column);
  T* y = at(product.y, rows, column);
  if (product.fusion == Fusion::update) {
    leaf.update(rows.size(), at(product.base, rows, column), product.omega,
                at(product.diagonals.preconditioner, rows), other, y, y);
    return {};
  }
  if (product.fusion == Fusion::dot) return leaf.dot(rows.size(), other, y);
  return leaf.update_residual(rows.size(), other, T{1}, y, y, nullptr, at(product.diagonals, rows),
                              0);
}

}  // namespace foxgrid::detail::cpu
