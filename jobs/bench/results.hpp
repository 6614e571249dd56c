// The rows of the table in docs/performance.md, as table.py reads them.
#pragma once

#include <array>
#include <span>

#include "timing.hpp"

namespace foxgrid::bench {

enum class Measure { speedup, share, cost };

struct Row {
  std::string task;
  std::string ours;
  std::string peer;
  Measure measure = Measure::speedup;
  std::vector<double> ratios;  // one for each round
  double target = 0;           // 0 for none
};

// The first and the third quartile.
inline std::pair<double, double> middle_half(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return {values[values.size() / 4], values[values.size() - 1 - values.size() / 4]};
}

inline void report(const Row& row) {
  constexpr std::array names{"speedup", "share", "cost"};
  const auto [least, most] = middle_half(row.ratios);
  say("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}", row.task, row.ours, row.peer,
      names.at(static_cast<int>(row.measure)), median_of(row.ratios), least, most, row.target);
}

inline std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.3g} µs", 1e6 * seconds);
  return seconds < 1 ? fmt::format("{:.3g} ms", 1e3 * seconds) : fmt::format("{:.3g} s", seconds);
}

inline std::vector<double> scaled(std::vector<double> ratios, double factor) {
  for (double& ratio : ratios) ratio *= factor;
  return ratios;
}

inline const Contender& fastest(std::span<const Contender> contenders) {
  return *std::min_element(contenders.begin(), contenders.end(),
                           [](auto& a, auto& b) { return a.median() < b.median(); });
}

// A run does the task `repeats` times.
inline Row speedup(const std::string& task, const Contender& ours, const Contender& peer,
                   double target, double repeats = 1) {
  return {task,
          duration(ours.median() / repeats),
          peer.name + ", " + duration(peer.median() / repeats),
          Measure::speedup,
          peer.ratios_to(ours),
          target};
}

}  // namespace foxgrid::bench
