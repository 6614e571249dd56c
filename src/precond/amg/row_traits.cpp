#include "precond/amg/row_traits.hpp"

#include <algorithm>
#include <array>

namespace foxgrid::detail {
namespace {

struct RowSummary {
  double diagonal = 0;
  double sum = 0;
  double lowest = 0;  // of the links
  double highest = 0;
};

// The share of the rows with links for which `holds`.
double share_of_rows(const Communicator& comm, const BlockMatrix& a,
                     bool (*holds)(const RowSummary&)) {
  const std::uint64_t one_in = std::max<std::int64_t>(1, a.rows.total() / 2000);
  std::array<std::int64_t, 2> counts{};
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    if (scramble(a.numbering.global(row)) % one_in != 0) continue;
    RowSummary summary;
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      summary.sum += a.values[e];
      if (a.columns[e] == row) {
        summary.diagonal = a.values[e];
      } else {
        summary.lowest = std::min(summary.lowest, a.values[e]);
        summary.highest = std::max(summary.highest, a.values[e]);
      }
    }
    if (summary.lowest == summary.highest) continue;
    counts[0] += holds(summary) ? 1 : 0;
    ++counts[1];
  }
  comm.reduce(std::span<std::int64_t>(counts), MPI_SUM);
  return static_cast<double>(counts[0]) / static_cast<double>(std::max<std::int64_t>(1, counts[1]));
}

}  // namespace

bool has_scaled_rows(const Communicator& comm, const BlockMatrix& a) {
  const auto is_negative = [](const RowSummary& row) { return row.sum < -0.01 * row.diagonal; };
  return share_of_rows(comm, a, is_negative) > 0.1;
}

bool has_stretched_elements(const Communicator& comm, const BlockMatrix& a) {
  // In a bilinear element the ratio tends to 1/2.
  const auto is_stretched = [](const RowSummary& row) { return row.highest > -0.4 * row.lowest; };
  return share_of_rows(comm, a, is_stretched) > 0.5;
}

}  // namespace foxgrid::detail
