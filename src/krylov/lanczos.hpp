// The ends of the spectrum of M^-1 A, which CG's coefficients give: they are those of Lanczos's
// tridiagonal matrix. Both estimates lie inside the true range.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/vector/iteration.hpp"
#include "krylov/archive.hpp"

namespace foxgrid::detail {

// Zeros if nothing is known.
struct Spectrum {
  double lowest = 0;
  double highest = 0;
  bool indefinite = false;  // CG met a direction with no energy

  [[nodiscard]] double condition() const { return lowest > 0 ? highest / lowest : 0; }
};

class LanczosMatrix {
 public:
  void add(const IterationRecord& step);
  // The next step begins a new run of CG.
  void restart() { last_ = {}; }
  // Eigenvalues below this share of the highest are passed over.
  [[nodiscard]] Spectrum spectrum(double least_share = 0) const;
  void archive(Archive& scalars) { scalars(diagonal_, coupling_, last_.alpha, last_.beta); }

 private:
  template <std::size_t Count>
  [[nodiscard]] std::array<std::int64_t, Count> eigenvalues_below(
      const std::array<double, Count>& limits) const;
  [[nodiscard]] double eigenvalue(std::int64_t number, double low, double high) const;

  std::vector<double> diagonal_;
  std::vector<double> coupling_;  // the square of the entry left of the diagonal
  IterationRecord last_ = {};
};

}  // namespace foxgrid::detail
