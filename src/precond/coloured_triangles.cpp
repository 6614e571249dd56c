#include "precond/coloured_triangles.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "sparse/key_ranks.hpp"

namespace foxgrid::detail {

template <class U>
ColouredTriangles<U>::ColouredTriangles(const Runtime& runtime, const BlockMatrix& a,
                                        const HaloPlan& halo,
                                        const std::vector<std::int32_t>& colours_of_nodes)
    : block(a.height) {
  lay_out(runtime, a, halo, colours_of_nodes);
  agree(runtime.comm(), [&] { sort_entries(a); });
}

template <class U>
void ColouredTriangles<U>::lay_out(const Runtime& runtime, const BlockMatrix& a,
                                   const HaloPlan& halo,
                                   const std::vector<std::int32_t>& colours_of_nodes) {
  struct Seat {
    std::int32_t colour;
    std::int32_t index;  // among its owner's nodes of that colour
  };
  const Communicator& comm = runtime.comm();
  const auto highest = std::max_element(colours_of_nodes.begin(), colours_of_nodes.end());
  const std::int32_t count = 1 + comm.reduced(colours_of_nodes.empty() ? 0 : *highest, MPI_MAX);
  WithGhosts<Seat> seats;
  std::vector<std::vector<std::int32_t>> nodes(count);
  std::vector<std::vector<std::int64_t>> ghosts(count);
  agree(comm, [&] {
    seats = {a.numbering, {}};
    places = {a.numbering, 0};
    for (std::int32_t node = 0; node < a.local_rows(); ++node) {
      std::vector<std::int32_t>& alike = nodes[colours_of_nodes[node]];
      seats[node] = {colours_of_nodes[node], static_cast<std::int32_t>(alike.size())};
      alike.push_back(node);
    }
  });
  seats.fill(comm, halo);
  for (const std::int64_t ghost : a.numbering.ghosts())
    ghosts[seats[a.numbering.local(ghost)].colour].push_back(ghost);

  for (std::int32_t c = 0; c < count; ++c) {
    const RowPartition rows = RowPartition::gather(comm, block * std::ssize(nodes[c]));
    if (rows.total() == 0) continue;
    agree(comm, [&] {
      std::vector<std::int64_t> numbers;
      for (const std::int64_t ghost : ghosts[c]) {
        const std::int64_t index = seats[a.numbering.local(ghost)].index;
        for (int i = 0; i < block; ++i)
          numbers.push_back(rows.of(a.rows.owner(ghost)).first + block * index + i);
      }
      const LocalNumbering numbering(runtime.host_lists(), rows.of(comm.rank()), numbers);
      const std::int64_t first = length + numbering.margins().before;
      length = narrow<std::int32_t>(first + numbering.padded_size() + numbering.margins().after,
                                    "rows and ghosts on one rank");
      for (const std::int32_t node : nodes[c])
        places[node] = static_cast<std::int32_t>(first) + block * seats[node].index;
      for (std::size_t g = 0; g < ghosts[c].size(); ++g)
        places[a.numbering.local(ghosts[c][g])] =
            static_cast<std::int32_t>(first) + numbering.local(numbers[g * block]);
      colours.push_back(
          {rows, numbering, first, {std::ssize(order), std::ssize(order) + std::ssize(nodes[c])}});
      order.insert(order.end(), nodes[c].begin(), nodes[c].end());
    });
  }
}

// Both passes read the matrix in its own order. No neighbour has a node's own colour, so a place
// below the node's is of a lower one.
template <class U>
void ColouredTriangles<U>::sort_entries(const BlockMatrix& a) {
  const std::int64_t area = a.block_values();
  const std::int32_t* const place_of = &places[0];
  std::vector<std::int32_t> positions(order.size());
  for (std::int32_t position = 0; position < std::ssize(order); ++position)
    positions[order[position]] = position;
  for (std::vector<std::int64_t>& list : starts) list.resize(order.size() + 1);
  for (std::int32_t node = 0; node < a.local_rows(); ++node) {
    std::array<std::int64_t, 2> counts{};
    for (std::int64_t e = a.starts[node], last = a.starts[node + 1]; e < last; ++e) {
      counts[lower] += place_of[a.columns[e]] < place_of[node] ? 1 : 0;
      counts[upper] += place_of[a.columns[e]] > place_of[node] ? 1 : 0;
    }
    for (const Side side : {lower, upper}) starts[side][positions[node] + 1] = counts[side];
  }
  std::partial_sum(starts[lower].begin(), starts[lower].end(), starts[lower].begin());
  starts[upper][0] = starts[lower].back();
  std::partial_sum(starts[upper].begin(), starts[upper].end(), starts[upper].begin());

  // The diagonal blocks go to a spare place at the end. An incomplete factor adds ghosts' rows
  // there.
  const std::int64_t spare = starts[upper].back();
  const std::int64_t room =
      spare + 1 + std::ssize(a.numbering.ghosts()) * spare / std::max(1, a.local_rows());
  reserve_large(columns, room);
  reserve_large(values, room * area);
  columns.resize(spare + 1);
  values.resize((spare + 1) * area);
  KeyRanks sorter;
  for (std::int32_t node = 0; node < a.local_rows(); ++node) {
    const std::int64_t first = a.starts[node];
    const std::int64_t count = a.starts[node + 1] - first;
    std::int32_t* const keys = sorter.keys(count);
    for (std::int64_t i = 0; i < count; ++i) keys[i] = place_of[a.columns[first + i]];
    const std::int32_t* const ranks = sorter.ranks();
    const std::array<std::int64_t, 3> bases{starts[lower][positions[node]],
                                            spare - entries(lower, positions[node]).size(),
                                            starts[upper][positions[node] + 1] - count};
    for (std::int64_t i = 0, own = place_of[node]; i < count; ++i) {
      const std::int64_t to = bases[(keys[i] >= own ? 1 : 0) + (keys[i] > own ? 1 : 0)] + ranks[i];
      columns[to] = keys[i];
      if (area == 1) {
        values[to] = static_cast<U>(a.values[first + i]);
      } else {
        std::copy_n(a.block(first + i), area, &values[to * area]);
      }
    }
  }
}

template struct ColouredTriangles<float>;
template struct ColouredTriangles<double>;

}  // namespace foxgrid::detail
