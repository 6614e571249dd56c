#include "setup/nodes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "mpi/ranking.hpp"
#include "setup/entry_checks.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

constexpr int largest_block = 32;

// Collective. How the ranks gave the rows of some columns.
RowPartition partition_of_given(const Communicator& comm, std::span<const double> values,
                                int columns, std::string_view what) {
  agree(comm, [&] {
    if (values.size() % columns != 0) {
      throw bad_input("size mismatch: {} values of {} do not make {} columns", values.size(), what,
                      columns);
    }
  });
  RowPartition given = RowPartition::gather(comm, std::ssize(values) / columns);
  agree(comm, [&] {
    const Range own = given.of(comm.rank());
    for (std::int64_t e = 0; e < std::ssize(values); ++e)
      require_finite(values[e], what, own.first + e % own.size(), e / own.size());
  });
  return given;
}

HostColumns columns_in(const Communicator& comm, std::span<const double> values, int columns,
                       const RowPartition& given, const RowPartition& wanted) {
  HostColumns result;
  agree(comm, [&] { result.assign(columns, std::vector<double>(wanted.of(comm.rank()).size())); });
  const std::size_t length = values.size() / columns;
  for (int c = 0; c < columns; ++c)
    repartition<double>(comm, given, values.subspan(c * length, length), wanted, result[c]);
  return result;
}

// A node has a displacement along each axis, and in a frame or a shell then its rotations. Nodes of
// any other kind get none.
HostColumns rigid_body_modes(const Communicator& comm, const Nodes& nodes,
                             const RowPartition& rows) {
  const auto dimensions = static_cast<int>(nodes.axes.size());
  const int rotations = dimensions == 3 ? 3 : 1;
  const int block = nodes.block;
  if (dimensions < 2 || (block != dimensions && block != dimensions + rotations)) return {};
  // Rotations about a far point would look like translations.
  std::array<double, 3> centre{};
  for (int d = 0; d < dimensions; ++d) {
    const Extremes ends = extremes(comm, nodes.axes[d]);
    centre[d] = ends.lowest / 2 + ends.highest / 2;
  }
  const std::size_t count = nodes.axes[0].size();
  std::vector<double> modes;
  agree(comm, [&] { modes.resize(count * block * (dimensions + rotations)); });
  for (std::size_t node = 0; node < count; ++node) {
    const auto at = [&](int mode, int unknown) -> double& {
      return modes[(mode * count + node) * block + unknown];
    };
    for (int unknown = 0; unknown < block; ++unknown) at(unknown, unknown) = 1;
    for (int turn = 0; turn < rotations; ++turn) {
      const int from = dimensions == 3 ? (turn + 1) % 3 : 0;
      const int to = (from + 1) % dimensions;
      at(dimensions + turn, from) = centre[to] - nodes.axes[to][node];
      at(dimensions + turn, to) = nodes.axes[from][node] - centre[from];
    }
  }
  const RowPartition by_nodes = rows_of(nodes_of(rows, block, comm.size()), block, comm.size());
  return columns_in(comm, modes, dimensions + rotations, by_nodes, rows);
}

// Collective.
void check_counts(const Communicator& comm, const Structure& structure) {
  require_same(comm, "the numbers of dimensions and of modes",
               fmt::format("{} {}", structure.dimensions, structure.modes));
  agree(comm, [&] {
    if (structure.dimensions < 0 || structure.dimensions > 3 ||
        (structure.dimensions == 0 && !structure.coordinates.empty())) {
      throw bad_input("coordinates have 1 to 3 columns, not {}", structure.dimensions);
    }
    if (structure.modes < 0 || structure.modes > largest_block ||
        (structure.modes == 0 && !structure.near_null_space.empty())) {
      throw bad_input("a near-null space has 1 to {} modes, not {}", largest_block,
                      structure.modes);
    }
  });
}

// Collective. Row i of each column goes to the place numbers[i], among as many rows for each rank.
std::vector<double> renumbered(const Communicator& comm, std::span<const double> values,
                               int columns, const std::vector<std::int64_t>& numbers) {
  const ScatterPlan plan(comm, RowPartition::gather(comm, std::ssize(numbers)), numbers);
  std::vector<double> result;
  std::vector<double> room;
  agree(comm, [&] { result.resize(values.size()); });
  for (std::size_t c = 0, rows = numbers.size(); c < static_cast<std::size_t>(columns); ++c)
    plan.backward(values.subspan(c * rows, rows), std::span(result).subspan(c * rows, rows), room);
  return result;
}

// Collective. The numbers of the nodes whose rows this rank lists.
std::vector<std::int64_t> listed_nodes(const Communicator& comm, const OwnedRows& owned,
                                       const RowPartition& nodes) {
  const std::vector<std::int64_t>& rows = owned.numbers();
  const std::int64_t count = nodes.of(comm.rank()).size();
  const std::int64_t block = std::max<std::int64_t>(
      1, owned.positions().total() / std::max<std::int64_t>(1, nodes.total()));
  std::vector<std::int64_t> numbers;
  agree(comm, [&] {
    if (count * block != std::ssize(rows)) {
      throw bad_input("size mismatch: rank {} lists {} rows, but has the coordinates of {} nodes",
                      comm.rank(), rows.size(), count);
    }
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      if (i % block == 0) numbers.push_back(rows[i] / block);
      if (rows[i] != numbers.back() * block + i % block)
        throw bad_input(
            "with coordinates, a rank must list the {} rows of each node together and in order, "
            "but rank {} does not",
            block, comm.rank());
    }
  });
  return numbers;
}

}  // namespace

RenumberedStructure::RenumberedStructure(const Communicator& comm, const Structure& given,
                                         const OwnedRows* owned)
    : structure_(given) {
  if (owned == nullptr) return;
  check_counts(comm, given);
  if (given.dimensions > 0) {
    const RowPartition nodes =
        partition_of_given(comm, given.coordinates, given.dimensions, "the coordinates");
    coordinates_ =
        renumbered(comm, given.coordinates, given.dimensions, listed_nodes(comm, *owned, nodes));
    structure_.coordinates = coordinates_;
  }
  if (given.modes > 0) {
    if (partition_of_given(comm, given.near_null_space, given.modes, "the near-null space") !=
        owned->positions())
      throw refusal(
          "size mismatch: each rank's near-null space must have as many rows as it listed");
    near_null_space_ = renumbered(comm, given.near_null_space, given.modes, owned->numbers());
    structure_.near_null_space = near_null_space_;
  }
}

Nodes given_nodes(const Communicator& comm, const RowPartition& rows, int block,
                  const Structure& structure) {
  const std::int64_t n = rows.total();
  check_counts(comm, structure);
  if (block < 0 || block > largest_block)
    throw refusal("a node can have 1 to {} unknowns, not {}", largest_block, block);
  if (block > 0 && n % block != 0)
    throw refusal("size mismatch: {} rows do not make nodes of {} unknowns", n, block);

  Nodes nodes{block};
  if (structure.dimensions > 0 && n > 0) {
    const RowPartition given =
        partition_of_given(comm, structure.coordinates, structure.dimensions, "the coordinates");
    if (block == 0 && given.total() > 0)
      nodes.block = static_cast<int>(std::min<std::int64_t>(n / given.total(), largest_block));
    if (nodes.block * given.total() != n) {
      throw refusal("size mismatch: the matrix has {} rows{}, but the coordinates are of {} nodes",
                    n, block > 0 ? fmt::format(" in nodes of {}", block) : "", given.total());
    }
    nodes.axes = columns_in(comm, structure.coordinates, structure.dimensions, given,
                            nodes_of(rows, nodes.block, comm.size()));
    // A plane mesh is often saved with a third coordinate that never changes.
    for (int d = 2; d >= 0 && nodes.block == 2 && nodes.axes.size() == 3; --d) {
      const Extremes ends = extremes(comm, nodes.axes[d]);
      if (ends.lowest == ends.highest) nodes.axes.erase(nodes.axes.begin() + d);
    }
    if (structure.modes == 0) nodes.modes = rigid_body_modes(comm, nodes, rows);
  }
  if (structure.modes > 0) {
    const RowPartition given =
        partition_of_given(comm, structure.near_null_space, structure.modes, "the near-null space");
    if (given.total() != n)
      throw refusal("size mismatch: the matrix has {} rows, but the near-null space has {}", n,
                    given.total());
    nodes.modes = columns_in(comm, structure.near_null_space, structure.modes, given, rows);
  }
  return nodes;
}

template <class T>
int detect_block(const Runtime& runtime, const RowMatrix<T>& a) {
  const Range own = a.partition.of(runtime.comm().rank());
  const std::int64_t n = a.partition.total();
  for (const int block : {6, 4, 3, 2}) {
    if (n % block != 0 || n <= block) continue;
    // These sizes divide a leaf, so no node lies on two ranks. Assembly may have dropped entries
    // that cancel, so a row need only join most of its node's neighbours.
    std::array<std::int64_t, 2> counts{};  // the links that rows have, and that they could have
    std::vector<std::int64_t> joined;
    const std::uint64_t one_in = std::max<std::int64_t>(1, n / block / 2000);
    for (std::int64_t first = 0; first < own.size(); first += block) {
      if (scramble(own.first + first) % one_in != 0) continue;
      joined.clear();
      std::int64_t coupled_rows = 0;
      for (std::int64_t row = first; row < first + block; ++row) {
        const std::size_t before = joined.size();
        for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
          const std::int64_t node = a.numbering.global(a.columns[e]) / block;
          if (node == (own.first + first) / block) continue;
          if (joined.size() == before || joined.back() != node) joined.push_back(node);
        }
        coupled_rows += joined.size() > before ? 1 : 0;
      }
      counts[0] += std::ssize(joined);
      std::sort(joined.begin(), joined.end());
      counts[1] += (coupled_rows > 1 ? coupled_rows : block) *
                   (std::unique(joined.begin(), joined.end()) - joined.begin());
    }
    runtime.comm().reduce(std::span<std::int64_t>(counts), MPI_SUM);
    if (counts[0] > 0 && 100 * counts[0] >= 93 * counts[1]) return block;
  }
  return 1;
}

template int detect_block(const Runtime&, const RowMatrix<float>&);
template int detect_block(const Runtime&, const RowMatrix<double>&);

}  // namespace foxgrid::detail
