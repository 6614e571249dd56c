#include "setup/renumbered_structure.hpp"

#include <algorithm>

#include "mpi/scatter.hpp"
#include "setup/nodes.hpp"

namespace foxgrid::detail {
namespace {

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

}  // namespace foxgrid::detail
