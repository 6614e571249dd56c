#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/halo.hpp"

namespace foxgrid::detail {

// Gives `local` the numbers of as many global columns, out of `total`.
// Where a good part of all the columns are ghosts, a table is quicker than a search for each.
inline void to_local(const HostLists& lists, const LocalNumbering& numbering, Range own,
                     std::int64_t total, const std::vector<std::int64_t>& global,
                     std::vector<std::int32_t>& local) {
  const auto convert = [&](const auto& local_of) {
    lists.share(std::ssize(global), 12 * std::ssize(global), [&](Range some) {
      std::transform(global.begin() + some.first, global.begin() + some.last,
                     local.begin() + some.first, local_of);
    });
  };
  const std::vector<std::int64_t>& ghosts = numbering.ghosts();
  if (total > 8 * std::ssize(ghosts))
    return convert([&](std::int64_t column) { return numbering.local(column); });
  std::vector<std::int32_t> table(total);
  std::iota(table.begin() + own.first, table.begin() + own.last, 0);
  for (std::int64_t g = 0; g < std::ssize(ghosts); ++g) table[ghosts[g]] = numbering.ghost_at(g);
  convert([&](std::int64_t column) { return table[column]; });
}

}  // namespace foxgrid::detail
