#include "sparse/block_matrix.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"

namespace foxgrid::detail {
namespace {

// Calls add(node column, row in block, column in block, value) for the nonzeros of a node, by
// rising node column.
template <class T, class Add>
void walk_node(const RowMatrix<T>& a, std::int32_t node, int block,
               const WithGhosts<std::array<std::int32_t, 2>>& places,
               std::vector<std::int64_t>& cursors, const Add& add) {
  constexpr std::int32_t none = std::numeric_limits<std::int32_t>::max();
  const std::int64_t* starts = &a.starts[std::int64_t{node} * block];
  std::copy_n(starts, block, cursors.begin());
  while (true) {
    std::int32_t next = none;
    for (int i = 0; i < block; ++i) {
      if (cursors[i] < starts[i + 1]) next = std::min(next, places[a.columns[cursors[i]]][0]);
    }
    if (next == none) return;
    for (int i = 0; i < block; ++i) {
      for (std::int64_t& e = cursors[i]; e < starts[i + 1] && places[a.columns[e]][0] == next;
           ++e) {
        if (a.values[e] != 0) add(next, i, places[a.columns[e]][1], a.values[e]);
      }
    }
  }
}

template <class T>
void copy_nonzeros(const RowMatrix<T>& a, double factor, BlockMatrix& b) {
  b.numbering = a.numbering;
  resize_large(b.starts, a.starts.size());
  resize_large(b.columns, a.columns.size());
  resize_large(b.values, a.values.size() * b.block_values());
  std::int64_t next = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      b.columns[next] = a.columns[e];
      if (factor != 0) b.values[next] = factor * a.values[e];
      next += a.values[e] != 0 ? 1 : 0;
    }
    b.starts[row + 1] = next;
  }
  b.columns.resize(next);
  b.values.resize(next * b.block_values());
}

// With a factor of 0, only the pattern.
template <class T>
BlockMatrix gather_blocks(const Runtime& runtime, const RowMatrix<T>& given, int block,
                          double factor) {
  const Communicator& comm = runtime.comm();
  const RowPartition nodes = nodes_of(given.partition, block, comm.size());
  const RowPartition whole_nodes = rows_of(nodes, block, comm.size());
  std::optional<RowMatrix<T>> moved;
  if (whole_nodes != given.partition) moved = with_splits(runtime, given, whole_nodes, whole_nodes);
  const RowMatrix<T>& a = moved ? *moved : given;
  const int size = factor == 0 ? 0 : block;
  BlockMatrix b{nodes, nodes, size, size};
  agree(comm, [&] {
    if (block == 1) return copy_nonzeros(a, factor, b);
    const Range own = nodes.of(comm.rank());
    std::vector<std::int64_t> ghosts = a.numbering.ghosts();
    for (std::int64_t& ghost : ghosts) ghost /= block;
    b.numbering = LocalNumbering(runtime.host_lists(), own, ghosts);
    // Each column's node, and its place in that.
    WithGhosts<std::array<std::int32_t, 2>> places(a.numbering, {});
    for (std::int32_t col = 0; col < a.local_rows(); ++col)
      places[col] = {col / block, col % block};
    for (const std::int64_t col : a.numbering.ghosts()) {
      places[a.numbering.local(col)] = {b.numbering.local(col / block),
                                        static_cast<std::int32_t>(col % block)};
    }
    const std::size_t likely = a.columns.size() / block / block * 2;
    reserve_large(b.starts, own.size() + 1);
    reserve_large(b.columns, likely);
    reserve_large(b.values, likely * b.block_values());
    std::vector<std::int64_t> cursors(block);
    for (std::int32_t node = 0; node < own.size(); ++node) {
      walk_node(a, node, block, places, cursors, [&](std::int32_t col, int i, int j, T value) {
        if (std::ssize(b.columns) == b.starts.back() || b.columns.back() != col) {
          b.columns.push_back(col);
          b.values.resize(b.values.size() + b.block_values());
        }
        if (size > 0) b.block(std::ssize(b.columns) - 1)[i * block + j] = factor * value;
      });
      b.starts.push_back(std::ssize(b.columns));
    }
  });
  return b;
}

}  // namespace

const double* BlockMatrix::diagonal_block(std::int32_t row) const {
  const auto last = columns.begin() + starts[row + 1];
  const auto found = std::find(columns.begin() + starts[row], last, row);
  return found == last ? nullptr : block(found - columns.begin());
}

std::vector<double> diagonal_blocks(const BlockMatrix& a) {
  std::vector<double> blocks(a.local_rows() * a.block_values());
  for (std::int32_t node = 0; node < a.local_rows(); ++node) {
    if (const double* own = a.diagonal_block(node))
      std::copy_n(own, a.block_values(), &blocks[node * a.block_values()]);
  }
  return blocks;
}

RowPartition nodes_of(const RowPartition& rows, int block, int ranks) {
  std::vector<std::int64_t> starts{0};
  for (int rank = 0; rank < ranks; ++rank) starts.push_back(ceil_div(rows.of(rank).last, block));
  return RowPartition(std::move(starts));
}

RowPartition rows_of(const RowPartition& nodes, int block, int ranks) {
  std::vector<std::int64_t> starts{0};
  for (int rank = 0; rank < ranks; ++rank) starts.push_back(nodes.of(rank).last * block);
  return RowPartition(std::move(starts));
}

template <class T>
BlockMatrix to_blocks(const Runtime& runtime, const RowMatrix<T>& a, int block, double factor) {
  return gather_blocks(runtime, a, block, factor);
}

template <class T>
BlockMatrix node_graph(const Runtime& runtime, const RowMatrix<T>& a, int block,
                       bool exactly_symmetric) {
  BlockMatrix graph = gather_blocks(runtime, a, block, 0);
  if (exactly_symmetric || has_symmetric_pattern(runtime.comm(), graph)) return graph;
  return mirrored(runtime, graph).transpose;
}

// The hashes of an entry and its mirror cancel. Any other pattern passes with a chance of about
// 2^-59.
bool has_symmetric_pattern(const Communicator& comm, const BlockMatrix& a) {
  const WithGhosts<std::uint64_t> keys = hashed_numbers(comm, a.numbering, a.local_rows());
  std::uint64_t sum = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    std::uint64_t of_row = 0;
    for (std::int64_t e = a.starts[row], last = a.starts[row + 1]; e < last; ++e) {
      const int sign = (a.columns[e] > row ? 1 : 0) - (a.columns[e] < row ? 1 : 0);
      of_row += keys[a.columns[e]] * static_cast<std::uint64_t>(sign);
    }
    sum += keys[row] * of_row;
  }
  return comm.reduced(sum, MPI_SUM) == 0;
}

Mirrored mirrored(const Runtime& runtime, const BlockMatrix& a) {
  BlockMatrix back = transposed(runtime, a);
  const bool is_alike = a.columns == back.columns && a.starts == back.starts &&
                        a.numbering.ghosts() == back.numbering.ghosts();
  BlockMatrix forth{a.rows, a.cols, a.height, a.width};
  std::vector<double> back_values;
  agree(runtime.comm(), [&] {
    if (is_alike) return;
    std::vector<std::int64_t> ghosts = a.numbering.ghosts();
    ghosts.insert(ghosts.end(), back.numbering.ghosts().begin(), back.numbering.ghosts().end());
    forth.numbering =
        LocalNumbering(runtime.host_lists(), a.rows.of(runtime.comm().rank()), ghosts);
    for (std::int32_t node = 0; node < a.local_rows(); ++node) {
      const auto column = [&](const BlockMatrix& of, std::int64_t e) {
        return e < of.starts[node + 1] ? of.numbering.global(of.columns[e]) : INT64_MAX;
      };
      std::int64_t e = a.starts[node];
      std::int64_t m = back.starts[node];
      for (std::int64_t next = 0; (next = std::min(column(a, e), column(back, m))) < INT64_MAX;) {
        const auto take = [&](const BlockMatrix& of, std::int64_t& entry, std::vector<double>& to) {
          to.resize(to.size() + of.block_values());
          if (column(of, entry) == next)
            std::copy_n(of.block(entry++), of.block_values(), to.end() - of.block_values());
        };
        take(a, e, forth.values);
        take(back, m, back_values);
        forth.columns.push_back(forth.numbering.local(next));
      }
      forth.starts.push_back(std::ssize(forth.columns));
    }
    back = {a.rows,          a.cols,       a.height,      a.width,
            forth.numbering, forth.starts, forth.columns, std::move(back_values)};
  });
  return {std::move(back), is_alike ? std::nullopt : std::optional(std::move(forth))};
}

template <class T>
RowMatrix<T> to_rows(const Runtime& runtime, const BlockMatrix& a, const RowPartition& rows,
                     const RowPartition& cols) {
  const Communicator& comm = runtime.comm();
  RowMatrix<T> single;
  single.partition = rows_of(a.rows, a.height, comm.size());
  single.column_partition = rows_of(a.cols, a.width, comm.size());
  agree(comm, [&] {
    std::vector<std::int64_t> ghosts;
    // A product leaves its factor's ghosts on a rank without rows, which must not ask for them.
    const int width = a.local_rows() > 0 ? a.width : 0;
    for (const std::int64_t node : a.numbering.ghosts()) {
      for (int j = 0; j < width; ++j) ghosts.push_back(node * width + j);
    }
    single.numbering =
        LocalNumbering(runtime.host_lists(), single.column_partition.of(comm.rank()), ghosts);
    if (a.block_values() == 1) {
      single.starts = a.starts;
      reserve_large(single.columns, a.columns.size());
      reserve_large(single.values, a.values.size());
      single.columns.assign(a.columns.begin(), a.columns.end());
      single.values.assign(a.values.begin(), a.values.end());
      return;
    }
    reserve_large(single.starts, std::int64_t{a.local_rows()} * a.height + 1);
    single.starts.push_back(0);
    resize_large(single.columns, a.values.size());
    resize_large(single.values, a.values.size());
    std::int64_t next = 0;
    for (std::int32_t node = 0; node < a.local_rows(); ++node) {
      for (int i = 0; i < a.height; ++i) {
        for (std::int64_t e = a.starts[node]; e < a.starts[node + 1]; ++e) {
          const std::int32_t col = a.columns[e];
          const std::int32_t first =
              a.numbering.owns(col) ? col * a.width
                                    : single.numbering.local(a.numbering.global(col) * a.width);
          for (int j = 0; j < a.width; ++j, ++next) {
            single.columns[next] = first + j;
            single.values[next] = static_cast<T>(a.block(e)[i * a.width + j]);
          }
        }
        single.starts.push_back(next);
      }
    }
  });
  if (single.partition == rows && single.column_partition == cols) return single;
  return with_splits(runtime, single, rows, cols);
}

template BlockMatrix to_blocks(const Runtime&, const RowMatrix<float>&, int, double);
template BlockMatrix to_blocks(const Runtime&, const RowMatrix<double>&, int, double);
template BlockMatrix node_graph(const Runtime&, const RowMatrix<float>&, int, bool);
template BlockMatrix node_graph(const Runtime&, const RowMatrix<double>&, int, bool);
template RowMatrix<float> to_rows(const Runtime&, const BlockMatrix&, const RowPartition&,
                                  const RowPartition&);
template RowMatrix<double> to_rows(const Runtime&, const BlockMatrix&, const RowPartition&,
                                   const RowPartition&);

}  // namespace foxgrid::detail
