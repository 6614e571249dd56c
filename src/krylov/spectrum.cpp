#include "krylov/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "krylov/cg.hpp"
#include "linalg/diagonal.hpp"

namespace foxgrid::detail {

template <class T>
Spectrum estimate_spectrum(Operator<T>& a, const std::vector<T>& inverse_diagonal, int most_steps) {
  Runtime& runtime = a.runtime();
  Device& device = runtime.device();
  Stream& on = runtime.compute();
  const Range own = a.own_rows();
  Buffer<T> inverse;
  Buffer<T> weights;
  std::optional<Diagonal<T>> jacobi;
  std::optional<State<T>> state;
  std::optional<Cg<T>> cg;
  // The load is random signs, times the root of the diagonal. So rz, and rr with its weights, start
  // as the number of rows.
  std::int64_t loaded = 0;
  agree(runtime.comm(), [&] {
    std::vector<T> roots(a.leaves().padded_rows);
    std::vector<T> load(own.size());
    for (std::int64_t i = 0; i < own.size(); ++i) {
      if (!(inverse_diagonal[i] > 0)) continue;
      roots[i] = std::sqrt(inverse_diagonal[i]);
      load[i] = ((scramble(own.first + i) & 1U) != 0 ? 1 : -1) / roots[i];
      ++loaded;
    }
    inverse = uploaded(device, inverse_diagonal, on);
    weights = uploaded(device, roots, on);
    jacobi.emplace(runtime, a.leaves(), inverse.span());
    state.emplace(LinearSystem<T>{a, *jacobi, {weights.span(), inverse.span()}}, 1, Load::none);
    state->r.set(0, load);
    cg.emplace(*state);
  });
  const auto rz = static_cast<double>(runtime.comm().reduced(loaded, MPI_SUM));
  std::vector it{Iteration{.phase = Phase::running,
                           .rz = rz,
                           .count_limit = most_steps,
                           .rr_target = 1e-6,
                           .rz_ceiling = 1e30 * rz,
                           .rz_settled = -1}};
  upload(device, it, state->iterations.span(), on);

  cg->start(on);
  LanczosMatrix lanczos;
  for (int seen = 0; it[0].running();) {
    cg->advance(std::min(most_steps - seen, batch_length), on);
    download(device, state->iterations.span(), std::span(it), on);
    while (seen < it[0].count) lanczos.add(it[0].recent[++seen % batch_length]);
  }
  Spectrum ends = lanczos.spectrum(1e-10);
  ends.indefinite = it[0].phase == Phase::indefinite;
  return ends;
}

template Spectrum estimate_spectrum(Operator<float>&, const std::vector<float>&, int);
template Spectrum estimate_spectrum(Operator<double>&, const std::vector<double>&, int);

}  // namespace foxgrid::detail
