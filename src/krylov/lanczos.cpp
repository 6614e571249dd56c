#include "krylov/lanczos.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {

void LanczosMatrix::add(const IterationRecord& step) {
  constexpr std::size_t most_steps = 100'000;
  const bool is_sound = step.alpha > 0 && step.beta >= 0 && std::isfinite(step.alpha + step.beta);
  if (!is_sound || diagonal_.size() == most_steps) return restart();
  const double carried = last_.alpha > 0 ? last_.beta / last_.alpha : 0;
  diagonal_.push_back(1 / step.alpha + carried);
  coupling_.push_back(last_.alpha > 0 ? carried / last_.alpha : 0);
  last_ = step;
}

// Sturm's counts: the negative pivots of the shifted matrices. Each is a chain of divisions, so a
// few cost no more than one.
template <std::size_t Count>
std::array<std::int64_t, Count> LanczosMatrix::eigenvalues_below(
    const std::array<double, Count>& limits) const {
  std::array<double, Count> counts{};
  std::array<double, Count> pivots;
  pivots.fill(1);
  for (std::size_t i = 0; i < diagonal_.size(); ++i) {
    for (std::size_t l = 0; l < Count; ++l) {
      pivots[l] = diagonal_[i] - limits[l] - coupling_[i] / pivots[l] - 1e-300;  // never zero
      counts[l] += pivots[l] < 0 ? 1 : 0;
    }
  }
  std::array<std::int64_t, Count> whole;
  std::copy(counts.begin(), counts.end(), whole.begin());
  return whole;
}

// By quartering the exponent's range, to about four digits.
double LanczosMatrix::eigenvalue(std::int64_t number, double low, double high) const {
  while (high > 1.0001 * low) {
    const double ratio = std::sqrt(std::sqrt(high / low));
    const std::array cuts{low * ratio, low * ratio * ratio, high / ratio};
    const auto below = eigenvalues_below(cuts);
    const auto part =
        std::count_if(below.begin(), below.end(), [&](auto n) { return n <= number; });
    if (part > 0) low = cuts[part - 1];
    if (part < 3) high = cuts[part];
  }
  return high;
}

Spectrum LanczosMatrix::spectrum(double least_share) const {
  if (diagonal_.empty()) return {};
  const double most = *std::max_element(diagonal_.begin(), diagonal_.end());
  if (!(1e-280 < most && most < 1e280)) return {};
  const double highest = eigenvalue(std::ssize(diagonal_) - 1, most, 4 * most);
  const std::int64_t ignored =
      least_share > 0 ? eigenvalues_below<1>({least_share * highest})[0] : 0;
  return {eigenvalue(ignored, 1e-20 * highest, highest), highest};
}

}  // namespace foxgrid::detail
