#include "setup/nodes.hpp"

#include <algorithm>
#include <array>
#include <bitset>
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

// The components of the unknowns, as Dof counts them.
using Components = std::bitset<largest_block>;

// Collective. `places` has, for each axis, where the node of each unknown is; an axis that it lacks
// is taken as 0. A field moves as a constant, and a body turns where it has the unknowns for that.
HostColumns rigid_body_modes(const Communicator& comm, const std::vector<int>& components,
                             Components present, const HostColumns& places) {
  // Rotations about a far point would look like translations.
  std::array<double, 3> centre{};
  for (std::size_t d = 0; d < places.size(); ++d) {
    const Extremes ends = extremes(comm, places[d]);
    centre[d] = ends.lowest / 2 + ends.highest / 2;
  }
  const auto along = [&](std::size_t d, std::size_t row) {
    return d < places.size() ? places[d][row] : 0;
  };
  HostColumns modes;
  agree(comm, [&] {
    for (int own = 0; own < largest_block; ++own) {
      const bool is_rotation = own >= 3 && own < 6 && !places.empty();
      const int from = (own + 1) % 3;
      const int to = (own + 2) % 3;
      if (!present[own] && !(is_rotation && present[from] && present[to])) continue;
      std::vector<double>& mode = modes.emplace_back(components.size());
      for (std::size_t row = 0; row < mode.size(); ++row) {
        if (components[row] == own) mode[row] = 1;
        if (is_rotation && components[row] == from) mode[row] = centre[to] - along(to, row);
        if (is_rotation && components[row] == to) mode[row] = along(from, row) - centre[from];
      }
    }
  });
  return modes;
}

// A node has a displacement along each axis, and in a frame or a shell then its rotations. Nodes of
// any other kind get none.
HostColumns modes_of_even_nodes(const Communicator& comm, const Nodes& nodes,
                                const RowPartition& rows) {
  const auto dimensions = static_cast<int>(nodes.axes.size());
  const int rotations = dimensions == 3 ? 3 : 1;
  const int block = nodes.block;
  if (dimensions < 2 || (block != dimensions && block != dimensions + rotations)) return {};
  const auto component_of = [&](std::int64_t unknown) {
    return dimensions == 2 && unknown == 2 ? 5 : static_cast<int>(unknown);
  };
  Components present;
  for (int unknown = 0; unknown < block; ++unknown) present.set(component_of(unknown));
  const Range own = rows.of(comm.rank());
  std::vector<int> components;
  std::vector<std::int64_t> node_numbers;
  agree(comm, [&] {
    for (std::int64_t row = own.first; row < own.last; ++row) {
      components.push_back(component_of(row % block));
      node_numbers.push_back(row / block);
    }
  });
  const ScatterPlan plan(comm, nodes_of(rows, block, comm.size()), node_numbers);
  HostColumns places;
  for (const std::vector<double>& axis : nodes.axes) places.push_back(plan.forward<double>(axis));
  return rigid_body_modes(comm, components, present, places);
}

// Collective. The dofs of this rank's rows. `nodes` counts the coordinates, if there are any.
std::vector<Dof> checked_dofs(const Communicator& comm, const RowPartition& rows,
                              std::span<const Dof> given, std::optional<std::int64_t> nodes) {
  const RowPartition split = RowPartition::gather(comm, std::ssize(given));
  if (split.total() != rows.total()) {
    throw refusal("size mismatch: the matrix has {} rows, but there are {} dofs", rows.total(),
                  split.total());
  }
  std::vector<Dof> dofs;
  agree(comm, [&] {
    std::int64_t row = split.of(comm.rank()).first;
    for (const Dof& dof : given) {
      ++row;
      if (dof.component < 0 || dof.component >= largest_block) {
        throw bad_input("the dof of row {} has the component {}, but components run from 0 to {}",
                        row, dof.component, largest_block - 1);
      }
      if (dof.node < 0 || (nodes && dof.node >= *nodes)) {
        throw bad_input("the dof of row {} has the node {}, but nodes count from 0{}", row,
                        dof.node,
                        nodes ? fmt::format(", and the coordinates are of {}", *nodes) : "");
      }
    }
    dofs.resize(rows.of(comm.rank()).size());
  });
  repartition<Dof>(comm, split, given, rows, dofs);
  return dofs;
}

// Collective. For each of this rank's rows, the first row of its block.
ScatterPlan from_first_rows(const Communicator& comm, const RowPartition& rows, int block) {
  std::vector<std::int64_t> firsts = own_numbers(comm, rows);
  for (std::int64_t& row : firsts) row -= row % block;
  return {comm, rows, firsts};
}

// Collective. The size of a node if each has all the components, in turn. Otherwise 1.
int block_of_dofs(const Communicator& comm, const RowPartition& rows, const std::vector<Dof>& dofs,
                  Components present) {
  const auto block = static_cast<int>(present.count());
  if (rows.total() % block != 0) return 1;
  const std::vector<Dof> firsts = from_first_rows(comm, rows, block).forward<Dof>(dofs);
  bool is_even = true;
  for (std::size_t i = 0; i < dofs.size(); ++i) {
    const auto place = static_cast<std::size_t>((rows.of(comm.rank()).first + i) % block);
    const std::size_t lower = (present << (largest_block - dofs[i].component)).count();
    is_even = is_even && dofs[i].node == firsts[i].node && lower == place;
  }
  return comm.any(!is_even) ? 1 : block;
}

// Collective. Where the nodes are uneven, each unknown is a node by itself, at the place of its
// own.
Nodes nodes_from_dofs(const Communicator& comm, const RowPartition& rows, int block,
                      const Structure& structure) {
  std::optional<RowPartition> located;
  if (structure.dimensions > 0)
    located =
        partition_of_given(comm, structure.coordinates, structure.dimensions, "the coordinates");
  const std::vector<Dof> dofs = checked_dofs(
      comm, rows, structure.dofs, located ? std::optional(located->total()) : std::nullopt);
  std::vector<int> components;
  std::vector<std::int64_t> node_numbers;
  Components present;
  agree(comm, [&] {
    for (const Dof& dof : dofs) {
      components.push_back(dof.component);
      node_numbers.push_back(dof.node);
      present.set(dof.component);
    }
  });
  present = comm.reduced<std::uint64_t>(present.to_ullong(), MPI_BOR);

  Nodes nodes{block > 0 ? block : block_of_dofs(comm, rows, dofs, present)};
  HostColumns places;
  if (located) {
    const ScatterPlan plan(comm, *located, node_numbers);
    const std::size_t length = structure.coordinates.size() / structure.dimensions;
    const std::int64_t first =
        (nodes.block - rows.of(comm.rank()).first % nodes.block) % nodes.block;
    for (int d = 0; d < structure.dimensions; ++d) {
      places.push_back(plan.forward(structure.coordinates.subspan(d * length, length)));
      agree(comm, [&] {
        std::vector<double>& axis = nodes.axes.emplace_back();
        for (std::int64_t row = first; row < std::ssize(dofs); row += nodes.block)
          axis.push_back(places[d][row]);
      });
    }
  }
  const bool has_usual_modes = !located && static_cast<std::size_t>(nodes.block) == present.count();
  if (structure.modes == 0 && !has_usual_modes)
    nodes.modes = rigid_body_modes(comm, components, present, places);
  return nodes;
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
template <class V>
std::vector<V> renumbered(const Communicator& comm, std::span<const V> values, int columns,
                          const std::vector<std::int64_t>& numbers) {
  const ScatterPlan plan(comm, RowPartition::gather(comm, std::ssize(numbers)), numbers);
  std::vector<V> result;
  std::vector<V> room;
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
  // Dofs name their nodes, so the coordinates then stay as they are.
  if (comm.any(!given.dofs.empty())) {
    if (comm.any(given.dofs.size() != owned->numbers().size()))
      throw refusal("size mismatch: each rank must give a dof for each row that it listed");
    dofs_ = renumbered(comm, given.dofs, 1, owned->numbers());
    structure_.dofs = dofs_;
  } else if (given.dimensions > 0) {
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
  if (comm.any(!structure.dofs.empty())) {
    nodes = nodes_from_dofs(comm, rows, block, structure);
  } else if (structure.dimensions > 0 && n > 0) {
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
    if (structure.modes == 0) nodes.modes = modes_of_even_nodes(comm, nodes, rows);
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
