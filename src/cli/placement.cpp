#include "cli/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace foxgrid::cli {
namespace {

// Collective. The values of every rank of `node`.
std::vector<std::vector<int>> lists_on(MPI_Comm node, const std::vector<int>& own) {
  int ranks = 0;
  MPI_Comm_size(node, &ranks);
  const int count = static_cast<int>(own.size());
  std::vector<int> counts(ranks);
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, node);
  std::vector<int> starts(ranks + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  std::vector<int> all(starts.back());
  MPI_Allgatherv(own.data(), count, MPI_INT, all.data(), counts.data(), starts.data(), MPI_INT,
                 node);
  std::vector<std::vector<int>> lists(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    lists[rank].assign(all.begin() + starts[rank], all.begin() + starts[rank + 1]);
  return lists;
}

std::string as_ranges(const std::vector<int>& sorted) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", sorted[first]);
    if (last > first) text += fmt::format("-{}", sorted[last]);
  }
  return text;
}

}  // namespace

std::vector<Spread> spreads_over_ranks(std::span<const double> values) {
  const auto reduced = [&](MPI_Op op) {
    std::vector<double> all(values.size());
    MPI_Allreduce(values.data(), all.data(), static_cast<int>(all.size()), MPI_DOUBLE, op,
                  MPI_COMM_WORLD);
    return all;
  };
  const std::vector<double> least = reduced(MPI_MIN);
  const std::vector<double> sum = reduced(MPI_SUM);
  const std::vector<double> most = reduced(MPI_MAX);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<Spread> spreads(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    spreads[i] = {least[i], std::clamp(sum[i] / ranks, least[i], most[i]), most[i]};
  return spreads;
}

Placement find_placement(const Context& context) {
  const Resources has = context.resources();
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, context.rank(), MPI_INFO_NULL, &node);
  int rank_on_node = 0;
  MPI_Comm_rank(node, &rank_on_node);
  const std::vector<std::vector<int>> lists = lists_on(node, has.allowed_cores);
  MPI_Comm_free(&node);

  std::vector<int> claims;  // the ranks that may run on each core
  for (const std::vector<int>& cores : lists) {
    claims.resize(std::max<std::size_t>(claims.size(), cores.back() + 1));
    for (const int core : cores) ++claims[core];
  }
  double share = 0;
  for (const int core : has.allowed_cores) share += 1.0 / claims[core];
  const std::int64_t leads = rank_on_node == 0 ? 1 : 0;
  std::array<std::int64_t, 4> counts{
      leads, leads * (std::ssize(claims) - std::count(claims.begin(), claims.end(), 0)),
      *std::max_element(claims.begin(), claims.end()) - 1,
      has.threads > share + 1e-6 || has.threads > has.cores ? 1 : 0};
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), counts.size(), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);

  Placement placement{.nodes = static_cast<int>(counts[0]),
                      .cores = counts[1],
                      .exclusive = counts[2] == 0,
                      .oversubscribed = counts[3] > 0,
                      .cores_per_rank = spreads_over_ranks(
                          std::array{static_cast<double>(has.allowed_cores.size())})[0],
                      .first_node = {}};
  if (context.rank() != 0) return placement;
  for (const std::vector<int>& cores : lists) placement.first_node.push_back(as_ranges(cores));
  return placement;
}

}  // namespace foxgrid::cli
