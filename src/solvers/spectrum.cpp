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

// Sturm's count: the negative pivots of the shifted matrix.
std::int64_t LanczosMatrix::eigenvalues_below(double limit) const {
  std::int64_t count = 0;
  double pivot = 1;
  for (std::size_t i = 0; i < diagonal_.size(); ++i) {
    pivot = diagonal_[i] - limit - coupling_[i] / pivot;
    if (pivot == 0) pivot = -1e-300;
    count += pivot < 0 ? 1 : 0;
  }
  return count;
}

// By bisection of the exponent, to about four digits.
double LanczosMatrix::eigenvalue(std::int64_t number) const {
  double high = 4 * *std::max_element(diagonal_.begin(), diagonal_.end());
  double low = 1e-20 * high;
  for (int step = 0; step < 20; ++step) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (eigenvalues_below(middle) > number ? high : low) = middle;
  }
  return high;
}

Spectrum LanczosMatrix::spectrum(double least_share) const {
  if (diagonal_.empty()) return {};
  const double highest = eigenvalue(std::ssize(diagonal_) - 1);
  return {eigenvalue(least_share > 0 ? eigenvalues_below(least_share * highest) : 0), highest};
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
    for (std::int64_t step = seen; step < std::min(most_steps, seen + batch_length); ++step) {
      iterate_cg<T>(runtime, a, nullptr, cg, on);
    }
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
