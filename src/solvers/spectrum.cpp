#include "solvers/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/cg.hpp"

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

template <class T>
Spectrum estimate_spectrum(Runtime& runtime, Operator<T>& a, const Split& rows,
                           const std::vector<T>& inverse_diagonal, std::int64_t most_steps) {
  const Communicator& comm = runtime.comm();
  Device& device = runtime.device();
  Stream& on = runtime.compute();
  const Range own = rows.of(comm.rank());
  const Leaves leaves = leaves_of(rows, comm.rank());
  Vectors<T> x, r, q, p;
  Buffer<T> inverse;
  Buffer<T> weights;
  Buffer<ExactSum> sums;
  Buffer<Iteration> on_device;
  // The load is random signs, times the root of the diagonal. So rz, and rr with its weights, start
  // as the number of rows.
  std::int64_t loaded = 0;
  agree(comm, [&] {
    a.reserve(1);
    for (Vectors<T>* vectors : {&x, &r, &q}) *vectors = {runtime, leaves, 1};
    p = {runtime, leaves, 1, a.margins()};
    std::vector<T> roots(leaves.padded_rows);
    std::vector<T> load(own.size());
    for (std::int64_t i = 0; i < own.size(); ++i) {
      if (!(inverse_diagonal[i] > 0)) continue;
      roots[i] = std::sqrt(inverse_diagonal[i]);
      load[i] = ((scramble(own.first + i) & 1U) != 0 ? 1 : -1) / roots[i];
      ++loaded;
    }
    r.set(0, load);
    inverse = uploaded(device, inverse_diagonal, on);
    weights = uploaded(device, roots, on);
    sums = zeroed<ExactSum>(device, 3, on);
    on_device = Buffer<Iteration>(device, 1);
  });
  const auto rz = static_cast<double>(comm.reduced(loaded, MPI_SUM));
  std::vector it{Iteration{.phase = Phase::running,
                           .rz = rz,
                           .count_limit = most_steps,
                           .rr_target = 1e-6,
                           .rz_ceiling = 1e30 * rz}};
  upload(device, it, on_device.span(), on);

  VectorKernels<T>& kernels = *device.kernels<T>().vector;
  const CgView<T> cg{{leaves,
                      {weights.span(), inverse.span()},
                      {},
                      x.view(),
                      r.view(),
                      q.view(),
                      sums.span().subspan(0, 2),
                      on_device.span()},
                     p.view(),
                     sums.span().subspan(2, 1)};
  kernels.cg_restart(cg, on);
  LanczosMatrix lanczos;
  for (std::int64_t seen = 0; it[0].running();) {
    iterate_cg<T>(runtime, a, nullptr, cg, std::min<std::int64_t>(most_steps - seen, batch_length),
                  on);
    download(device, on_device.span(), std::span(it), on);
    while (seen < it[0].count) lanczos.add(it[0].recent[++seen % batch_length]);
  }
  Spectrum ends = lanczos.spectrum(1e-10);
  ends.indefinite = it[0].phase == Phase::indefinite;
  return ends;
}

template Spectrum estimate_spectrum(Runtime&, Operator<float>&, const Split&,
                                    const std::vector<float>&, std::int64_t);
template Spectrum estimate_spectrum(Runtime&, Operator<double>&, const Split&,
                                    const std::vector<double>&, std::int64_t);

}  // namespace foxgrid::detail
