#include "setup/nodes.hpp"

#include <algorithm>

#include "mpi/ranking.hpp"
#include "setup/entry_checks.hpp"
#include "setup/node_search.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

HostColumns columns_in(const Communicator& comm, std::span<const double> values, int columns,
                       const RowPartition& given, const RowPartition& wanted) {
  HostColumns result;
  agree(comm, [&] { result.assign(columns, std::vector<double>(wanted.of(comm.rank()).size())); });
  const std::size_t length = values.size() / columns;
  for (int c = 0; c < columns; ++c)
    repartition<double>(comm, given, values.subspan(c * length, length), wanted, result[c]);
  return result;
}

// Collective. A node has a displacement along each axis, and in a frame or a shell then its
// rotations. Nodes of any other kind get no unknowns.
Unknowns unknowns_of_even_nodes(const Communicator& comm, const EvenNodes& nodes,
                                const RowPartition& rows) {
  const auto dimensions = static_cast<int>(nodes.axes.size());
  const int rotations = dimensions == 3 ? 3 : 1;
  const int block = nodes.block;
  if (dimensions < 2 || (block != dimensions && block != dimensions + rotations)) return {};
  Unknowns unknowns;
  for (int unknown = 0; unknown < block; ++unknown)
    unknowns.present.set(usual_component(unknown, dimensions));
  const Range own = rows.of(comm.rank());
  std::vector<std::int64_t> node_numbers;
  agree(comm, [&] {
    for (std::int64_t row = own.first; row < own.last; ++row) {
      unknowns.components.push_back(usual_component(row % block, dimensions));
      node_numbers.push_back(row / block);
    }
  });
  const ScatterPlan plan(comm, nodes_of(rows, block, comm.size()), node_numbers);
  for (const std::vector<double>& axis : nodes.axes)
    unknowns.places.push_back(plan.forward<double>(axis));
  return unknowns;
}

// Collective. `located` says how the ranks gave the coordinates. Empty if they do not fit the rows.
std::optional<EvenNodes> located_nodes(const Communicator& comm, const RowPartition& rows,
                                       int block, const Structure& structure,
                                       const RowPartition& located) {
  const std::int64_t n = rows.total();
  EvenNodes nodes{block};
  if (block == 0 && located.total() > 0)
    nodes.block = static_cast<int>(std::min<std::int64_t>(n / located.total(), largest_block));
  if (nodes.block * located.total() != n) return std::nullopt;
  nodes.axes = columns_in(comm, structure.coordinates, structure.dimensions, located,
                          nodes_of(rows, nodes.block, comm.size()));
  // A plane mesh is often saved with a third coordinate that never changes.
  for (int d = 2; d >= 0 && nodes.block == 2 && nodes.axes.size() == 3; --d) {
    const Extremes ends = extremes(comm, nodes.axes[d]);
    if (ends.lowest == ends.highest) nodes.axes.erase(nodes.axes.begin() + d);
  }
  return nodes;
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
                  std::bitset<largest_block> present) {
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

// Collective. The mean number of consecutive rows that have one node, rounded.
int usual_run_of(const Communicator& comm, const RowPartition& rows, const std::vector<Dof>& dofs) {
  std::int64_t runs = 0;
  for (std::size_t i = 0; i < dofs.size(); ++i)
    runs += i % leaf_unit == 0 || dofs[i].node != dofs[i - 1].node ? 1 : 0;
  runs = std::max<std::int64_t>(1, comm.reduced(runs, MPI_SUM));
  return static_cast<int>(std::clamp<std::int64_t>((rows.total() + runs / 2) / runs, 1, 6));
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
  Nodes nodes;
  auto& present = nodes.unknowns.present;
  HostColumns& places = nodes.unknowns.places;
  std::vector<std::int64_t> node_numbers;
  agree(comm, [&] {
    for (const Dof& dof : dofs) {
      nodes.unknowns.components.push_back(dof.component);
      node_numbers.push_back(dof.node);
      present.set(dof.component);
    }
  });
  present = comm.reduced<std::uint64_t>(present.to_ullong(), MPI_BOR);

  nodes.block = block > 0 ? block : block_of_dofs(comm, rows, dofs, present);
  if (nodes.block == 1) nodes.usual_run = usual_run_of(comm, rows, dofs);
  if (located) {
    const ScatterPlan plan(comm, *located, node_numbers);
    const std::size_t length = structure.coordinates.size() / structure.dimensions;
    for (int d = 0; d < structure.dimensions; ++d)
      places.push_back(plan.forward(structure.coordinates.subspan(d * length, length)));
  }
  const bool has_usual_modes = !located && static_cast<std::size_t>(nodes.block) == present.count();
  if (structure.modes == 0 && !has_usual_modes)
    nodes.modes = rigid_body_modes(comm, nodes.unknowns);
  return nodes;
}

}  // namespace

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

template <class T>
Nodes given_nodes(const Runtime& runtime, const SystemMatrix<T>& a, int block,
                  const Structure& structure) {
  const Communicator& comm = runtime.comm();
  const RowPartition& rows = a.rows();
  const std::int64_t n = rows.total();
  check_counts(comm, structure);
  if (block < 0 || block > largest_block)
    throw refusal("a node can have 1 to {} unknowns, not {}", largest_block, block);
  if (block > 0 && n % block != 0)
    throw refusal("size mismatch: {} rows do not make nodes of {} unknowns", n, block);

  std::optional<RowPartition> located;
  std::optional<EvenNodes> even;
  if (structure.dimensions > 0 && n > 0) {
    located =
        partition_of_given(comm, structure.coordinates, structure.dimensions, "the coordinates");
    even = located_nodes(comm, rows, block, structure, *located);
  }
  const bool has_dofs = comm.any(!structure.dofs.empty());
  std::optional<std::vector<Dof>> found;
  if (located && !has_dofs && block == 0 && a.is_sparse())
    found = find_dofs(runtime, a.sparse_rows(), located->total(), structure.dimensions);

  Nodes nodes{block};
  if (has_dofs || found) {
    Structure with_dofs = structure;
    if (found) with_dofs.dofs = *found;
    nodes = nodes_from_dofs(comm, rows, block, with_dofs);
  } else if (even) {
    nodes.block = even->block;
    nodes.unknowns = unknowns_of_even_nodes(comm, *even, rows);
    if (structure.modes == 0) nodes.modes = rigid_body_modes(comm, nodes.unknowns);
  } else if (located) {
    throw refusal(
        "size mismatch: the matrix has {} rows{}, but the coordinates are of {} nodes; leave out "
        "the nodes that have no unknowns, or give each row's node and component (--dofs)",
        n, block > 0 ? fmt::format(" in nodes of {}", block) : "", located->total());
  }
  nodes.even = even ? std::move(*even) : EvenNodes{std::max(nodes.block, 1)};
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
void complete_nodes(const Runtime& runtime, const RowMatrix<T>& a, bool wants_modes, Nodes& nodes) {
  const int block = nodes.block = detect_block(runtime, a);
  if (wants_modes && nodes.modes.empty()) {
    if (const std::optional<std::vector<Dof>> dofs = find_dofs(runtime, a, block))
      nodes = nodes_from_dofs(runtime.comm(), a.partition, 0, {.dofs = *dofs});
  }
  nodes.even = {block};
}

template Nodes given_nodes(const Runtime&, const SystemMatrix<float>&, int, const Structure&);
template Nodes given_nodes(const Runtime&, const SystemMatrix<double>&, int, const Structure&);
template void complete_nodes(const Runtime&, const RowMatrix<float>&, bool, Nodes&);
template void complete_nodes(const Runtime&, const RowMatrix<double>&, bool, Nodes&);

}  // namespace foxgrid::detail
