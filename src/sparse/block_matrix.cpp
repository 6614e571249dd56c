#include "sparse/block_matrix.hpp"

#include <algorithm>
#include <optional>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/node_blocks.hpp"

namespace foxgrid::detail {
namespace {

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
  if (block == 1) {
    BlockMatrix b{nodes, nodes, factor == 0 ? 0 : 1, factor == 0 ? 0 : 1};
    agree(comm, [&] { copy_nonzeros(given, factor, b); });
    return b;
  }
  const RowPartition whole_nodes = rows_of(nodes, block, comm.size());
  std::optional<RowMatrix<T>> moved;
  if (whole_nodes != given.partition) moved = with_splits(runtime, given, whole_nodes, whole_nodes);
  const SetupSite host = SetupSite::on_host(runtime);
  const DeviceRows<T> a = on_site(host, moved ? *moved : given);
  const NodeBlocks blocks(host, a, block, /*drops_zeros=*/true);
  return on_host(host,
                 factor == 0 ? DeviceBlocks{blocks.pattern(), 0, 0} : blocks.of(host, a, factor));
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
BlockMatrix node_graph(const Runtime& runtime, const RowMatrix<T>& a, int block) {
  BlockMatrix graph = gather_blocks(runtime, a, block, 0);
  if (has_symmetric_pattern(runtime.comm(), graph)) return graph;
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

BlockMatrix transposed(const Runtime& runtime, const BlockMatrix& a) {
  const SetupSite host = SetupSite::on_host(runtime);
  return on_host(host, transposed(host, on_site(host, a)));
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
  const SetupSite host = SetupSite::on_host(runtime);
  const DeviceRows<T> made = single_rows<T>(host, on_site(host, a));
  RowMatrix<T> single;
  agree(runtime.comm(), [&] {
    single = {{made.rows, made.cols, made.numbering, host.downloaded(made.starts),
               host.downloaded(made.columns)},
              host.downloaded(made.values)};
  });
  if (single.partition == rows && single.column_partition == cols) return single;
  return with_splits(runtime, single, rows, cols);
}

template BlockMatrix to_blocks(const Runtime&, const RowMatrix<float>&, int, double);
template BlockMatrix to_blocks(const Runtime&, const RowMatrix<double>&, int, double);
template BlockMatrix node_graph(const Runtime&, const RowMatrix<float>&, int);
template BlockMatrix node_graph(const Runtime&, const RowMatrix<double>&, int);
template RowMatrix<float> to_rows(const Runtime&, const BlockMatrix&, const RowPartition&,
                                  const RowPartition&);
template RowMatrix<double> to_rows(const Runtime&, const BlockMatrix&, const RowPartition&,
                                   const RowPartition&);

}  // namespace foxgrid::detail
