#include "graph/colouring.hpp"

#include <algorithm>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

template <class T>
Colouring colour_rows(const Runtime& runtime, const RowMatrix<T>& a, bool exactly_symmetric) {
  constexpr std::int32_t uncoloured = -1;
  const Communicator& comm = runtime.comm();
  const BlockMatrix graph = node_graph(runtime, a, 1, exactly_symmetric);
  const HaloPlan halo(runtime, graph.cols, graph.numbering);
  Colouring result;
  WithGhosts<std::int32_t> colours;
  agree(comm, [&] {
    colours = {graph.numbering, uncoloured};
    result.of_row = {a.numbering, uncoloured};
  });

  std::vector<std::int32_t> denied_to{uncoloured};  // the last row that met each colour
  const auto try_to_colour = [&](std::int32_t row) {
    for (auto e = graph.starts[row]; e < graph.starts[row + 1] && graph.columns[e] < row; ++e) {
      if (colours[graph.columns[e]] == uncoloured) return false;
      const std::size_t colour = colours[graph.columns[e]];
      denied_to.resize(std::max(denied_to.size(), colour + 2), uncoloured);
      denied_to[colour] = row;
    }
    const auto lowest =
        std::find_if(denied_to.begin(), denied_to.end(), [&](auto to) { return to != row; });
    result.of_row[row] = colours[row] = static_cast<std::int32_t>(lowest - denied_to.begin());
    result.count = std::max(result.count, colours[row] + 1);
    return true;
  };
  for (std::int32_t row = 0; comm.any(row < graph.local_rows()); colours.fill(comm, halo)) {
    while (row < graph.local_rows() && try_to_colour(row)) ++row;
  }
  result.of_row.fill(comm, HaloPlan(runtime, a.partition, a.numbering));
  result.count = comm.reduced(result.count, MPI_MAX);
  return result;
}

template Colouring colour_rows(const Runtime&, const RowMatrix<float>&, bool);
template Colouring colour_rows(const Runtime&, const RowMatrix<double>&, bool);

}  // namespace foxgrid::detail
