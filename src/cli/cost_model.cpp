#include "cli/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "foxgrid/gemm.hpp"

namespace foxgrid::cli {
namespace {

constexpr std::int64_t most_predicted_ranks = std::int64_t{1} << 20;

double levels_of(int ranks) { return std::ceil(std::log2(ranks)); }

// The slope of the line through the first point that fits the others best. Each counts by its
// error in seconds, so the long messages decide, as they do in a run.
double seconds_per_byte(const std::vector<std::int64_t>& bytes,
                        const std::vector<NetworkBenchResult>& results,
                        double NetworkBenchResult::*seconds) {
  double xy = 0;
  double xx = 0;
  for (std::size_t i = 1; i < bytes.size(); ++i) {
    const auto x = static_cast<double>(bytes[i] - bytes[0]);
    xy += x * (results[i].*seconds - results[0].*seconds);
    xx += x * x;
  }
  return xx > 0 ? std::max(0.0, xy / xx) : 0;
}

// One rank's time for all of the work: what the network does not explain of a measured time. Noise
// must not make it vanish.
double work_seconds(Timing measured, double network_seconds) {
  return measured.ranks * std::max(measured.seconds - network_seconds, 0.05 * measured.seconds);
}

// Seconds of a square product's traffic.
struct ProductTraffic {
  double overlapped = 0;
  double exposed = 0;
  double steps = 1;

  // The multiplies and the transfers of a pipeline hide each other, but for one step.
  [[nodiscard]] double seconds_with(double multiplies) const {
    return std::max(multiplies, overlapped) + std::min(multiplies, overlapped) / steps + exposed;
  }
  // The inverse. Noise must not make it vanish.
  [[nodiscard]] double multiplies_in(double seconds) const {
    const double pipeline = seconds - exposed;
    return std::max(std::min(pipeline - overlapped / steps, (pipeline - overlapped) * steps),
                    0.05 * seconds);
  }
};

// Those that gemm takes if memory allows, by the blocks that a rank receives.
int likely_layers(int ranks) {
  const auto blocks = [&](int layers) {
    const Grid grid = choose_grid(ranks / layers, 1, 1);
    return grid.rows + grid.cols - 2 + (layers > 1 ? layers : 0);
  };
  constexpr int most_layers = 64;
  constexpr double share_worth_layers = 0.85;
  int best = 1;
  for (int layers = 2; layers <= most_layers && ranks % layers == 0; layers *= 2) {
    if (blocks(layers) < std::min<double>(blocks(best), share_worth_layers * blocks(1)))
      best = layers;
  }
  return best;
}

ProductTraffic product_traffic(const NetworkModel& network, std::int64_t n, double value_bytes,
                               int ranks, int layers) {
  constexpr double panel_depth = 256;
  const Grid grid = choose_grid(ranks / layers, n, n);
  const auto order = static_cast<double>(n);
  const double block_bytes = value_bytes * order * order / ranks;
  const double block_seconds = network.message_seconds + network.byte_seconds * block_bytes;
  const double steps = std::max<double>(grid.rows, order / layers / panel_depth);
  // A layer fetches its block of A, trades it along the row, and adds the other layers' terms.
  if (layers > 1)
    return {(grid.rows + grid.cols - 2) * block_seconds, layers * block_seconds, steps};
  // A rank gets a row of A's blocks by broadcasts, and the rest of a column of B's by shifts.
  const double broadcasts =
      levels_of(grid.cols) * grid.cols *
      (network.message_seconds + network.broadcast_byte_seconds * block_bytes);
  return {broadcasts + (grid.rows - 1) * block_seconds, 0, steps};
}

int rank_limit(std::int64_t pieces) {
  return static_cast<int>(std::clamp<std::int64_t>(pieces, 1, most_predicted_ranks));
}

}  // namespace

NetworkModel fit_network(int ranks, const std::vector<std::int64_t>& bytes,
                         const std::vector<NetworkBenchResult>& results) {
  std::vector<double> allreduces(results.size());
  std::transform(results.begin(), results.end(), allreduces.begin(),
                 [](const NetworkBenchResult& result) { return result.allreduce_seconds; });
  std::sort(allreduces.begin(), allreduces.end());
  const double levels = levels_of(ranks);
  return {results[0].shift_seconds,
          seconds_per_byte(bytes, results, &NetworkBenchResult::shift_seconds),
          seconds_per_byte(bytes, results, &NetworkBenchResult::broadcast_seconds) / levels,
          allreduces[allreduces.size() / 2] / levels};
}

Workload cg_workload(const NetworkModel& network, Timing measured, std::int64_t rows,
                     std::int64_t nonzeros, double halo_bytes, double value_bytes) {
  // Ranks own runs of rows, so a halo keeps its size until it is all that a rank's rows refer to.
  const double both_sides = measured.ranks == 2 ? 2 * halo_bytes : halo_bytes;
  const auto talk = [=](int ranks) {
    if (ranks == 1) return 0.0;
    const double bytes = std::min(ranks == 2 ? both_sides / 2 : both_sides,
                                  value_bytes * static_cast<double>(nonzeros) / ranks);
    return network.message_seconds + network.byte_seconds * bytes +
           2 * network.allreduce_level_seconds * levels_of(ranks);
  };
  const double work = work_seconds(measured, talk(measured.ranks));
  // Rows are dealt out in leaves.
  const std::int64_t leaves = std::max(rows / 768, std::min<std::int64_t>(rows / 96, 32));
  return {[=](int ranks) { return work / ranks + talk(ranks); }, rank_limit(leaves)};
}

Workload fox_workload(const NetworkModel& network, Timing measured, std::int64_t measured_n,
                      std::int64_t n, double value_bytes) {
  const ProductTraffic sample =
      product_traffic(network, measured_n, value_bytes, measured.ranks, 1);
  const double work = measured.ranks * sample.multiplies_in(measured.seconds) *
                      std::pow(static_cast<double>(n) / static_cast<double>(measured_n), 3);
  const auto seconds = [=](int ranks) {
    return product_traffic(network, n, value_bytes, ranks, likely_layers(ranks))
        .seconds_with(work / ranks);
  };
  // A BLAS keeps its rate down to blocks of about this side.
  constexpr std::int64_t least_side = 64;
  const std::int64_t blocks = std::min(n / least_side, most_predicted_ranks);
  return {seconds, rank_limit(blocks * blocks)};
}

Forecast forecast_of(const Workload& workload) {
  const Timing alone{1, workload.seconds(1)};
  Forecast forecast{{alone}, alone, alone};
  for (int ranks = 2; ranks <= workload.most_ranks; ranks *= 2) {
    const Timing point{ranks, workload.seconds(ranks)};
    forecast.curve.push_back(point);
    if (point.seconds < forecast.fastest.seconds) forecast.fastest = point;
    if (alone.seconds >= least_efficiency * ranks * point.seconds) forecast.efficient = point;
  }
  return forecast;
}

}  // namespace foxgrid::cli
