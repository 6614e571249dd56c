#include "krylov/evidence.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {

template <class T>
std::vector<Accuracy> measure_accuracy(State<T>& state, ColumnScaler<T>& scaler) {
  Operator<T>& a = state.system.given();
  if (!a.has_entries()) return {};
  a.multiply_magnitudes(state.x.view(), state.q.view(), state.runtime.compute());
  const auto sums = state.measure(common::BackwardErrors(), state.common_view());
  const std::vector<T> largest = scaler.largest(state.q);
  std::vector<Accuracy> all(largest.size());
  for (std::size_t c = 0; c < all.size(); ++c)
    all[c] = {largest[c], std::numeric_limits<T>::epsilon() * std::sqrt(sums[c][0]),
              std::sqrt(sums[c][1])};
  return all;
}

template <class T>
std::vector<Proof> examine(State<T>& state, ColumnScaler<T>& scaler, MatrixView<const T> z,
                           const Criteria& criteria, const std::vector<ResidualNorms>& b) {
  Operator<T>& a = state.system.a;
  Stream& on = state.runtime.compute();
  Vector<T> unit;
  Vector<T> magnitudes;
  agree(state.runtime.comm(), [&] {
    unit = a.make_operand(state.columns());
    magnitudes = a.make_vector(state.columns());
  });
  vector_kernels<T>(state.runtime).axpy({.leaves = a.leaves(), .y = unit.view(), .x = z}, on);
  scaler.normalize(unit, scaler.largest(unit));
  a.multiply_compensated(unit.view(), state.q.view(), state.r.view(), on);
  if (a.has_entries()) a.multiply_magnitudes(unit.view(), magnitudes.view(), on);
  StepView<T> view = state.common_view();
  view.vectors[common::x] = unit.view();
  view.vectors[common::magnitudes] = magnitudes.view();

  std::vector<Proof> proofs;
  for (const auto& [energy, magnitude, length, force, work] :
       state.measure(common::Energy(), view, state.system.diagonals.preconditioner)) {
    // The matrix's entries were rounded too, a few times each.
    const double rounding = 64 * criteria.epsilon * magnitude;
    const double imbalance = std::abs(work) / std::sqrt(length * b[proofs.size()].rr);
    const bool is_free = std::abs(energy) < criteria.free_energy * length && force < 1e-10 * length;
    if (is_free && imbalance > std::max(criteria.rtol, 1e-6)) {
      proofs.push_back(Proof::unbalanced);
    } else {
      const bool is_indefinite =
          energy < -rounding || (energy <= rounding && force > 1e4 * rounding);
      proofs.push_back(is_indefinite && !is_free ? Proof::indefinite : Proof::nothing);
    }
  }
  return proofs;
}

template std::vector<Accuracy> measure_accuracy(State<float>&, ColumnScaler<float>&);
template std::vector<Accuracy> measure_accuracy(State<double>&, ColumnScaler<double>&);
template std::vector<Proof> examine(State<float>&, ColumnScaler<float>&, MatrixView<const float>,
                                    const Criteria&, const std::vector<ResidualNorms>&);
template std::vector<Proof> examine(State<double>&, ColumnScaler<double>&, MatrixView<const double>,
                                    const Criteria&, const std::vector<ResidualNorms>&);

}  // namespace foxgrid::detail
