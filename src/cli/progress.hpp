#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "foxgrid/solver.hpp"

namespace foxgrid::cli {

// A bar on a terminal, and occasional lines in a log, both on standard error. A short run shows
// nothing.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool enabled);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  [[nodiscard]] bool is_due() const;
  // `share` is how much is done, from 0 to 1.
  void show(double share, const std::string& detail);

 private:
  bool enabled_;
  bool on_terminal_;
  bool drawn_ = false;
  double start_;
  double next_;
};

// How much of a solve is done, if the residual goes on falling at its mean rate so far.
class SolveEstimate {
 public:
  explicit SolveEstimate(const SolverOptions& options) : options_(options) {}

  void add(const Progress& progress);
  // Of the load case that has the furthest to go.
  [[nodiscard]] double share() const;

 private:
  struct LoadCase {
    double start = 0;
    double lowest = 0;
    double share = 0;
  };

  SolverOptions options_;
  std::map<std::int64_t, LoadCase> cases_;
};

}  // namespace foxgrid::cli
