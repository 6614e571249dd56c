// A step of a method is written once, as a struct, and every back end compiles it into a kernel.
//
// A row step is one pass over some vectors. Its run(at) does the work of one row, where `at` has
//
//   load(vector), store(vector, value)   by their places in a StepView
//   diagonal(), weight()                 the row's entries of M^-1, and of the norm's weights
//   add(sum, x, y)                       adds x y to a dot product
//   at[scalar], has_diagonal, is_best    the column's StepConstants
//
// It may load and store each vector once, and only the constants may decide whether it does.
//
// A scalar step is run(iteration, scalars, sums) for each column. It gets the values of the sums,
// which are then empty.
#pragma once

#include "kernels/vector/product.hpp"

namespace foxgrid::detail {

inline constexpr int most_step_vectors = 9;
inline constexpr int most_step_sums = 5;
inline constexpr int most_step_coefficients = 8;

// The columns that a step works on.
enum class WhichColumns { running, closing, with_new_best, unfinished, all };

FOXGRID_HOST_DEVICE inline bool is_among(WhichColumns columns, const Iteration& it) {
  if (columns == WhichColumns::running) return it.running();
  if (columns == WhichColumns::closing) return it.is_closing;
  if (columns == WhichColumns::all) return true;
  return it.phase != Phase::done && (columns == WhichColumns::unfinished || it.is_best());
}

template <WhichColumns Which = WhichColumns::running, int Sums = 0>
struct StepOn {
  static constexpr WhichColumns columns = Which;
  static constexpr int sums = Sums;  // that a row step adds to
};

// A method's scalars on the device. Each column has an equal part of every list.
struct Recurrence {
  DeviceSpan<Iteration> iterations;
  DeviceSpan<double> scalars = {};  // of which row steps see the first few
  DeviceSpan<ExactSum> sums = {};
  DeviceSpan<double> totals = {};  // room for the values of the sums

  template <class Value>
  [[nodiscard]] FOXGRID_HOST_DEVICE DeviceSpan<Value> part(DeviceSpan<Value> list,
                                                           std::int64_t column) const {
    const std::int64_t length = list.size() / iterations.size();
    return {list.data() + column * length, length};
  }
};

template <class T>
struct StepView {
  Leaves leaves;
  Recurrence recurrence;
  MatrixView<T> vectors[most_step_vectors] = {};
  bool has_diagonal = false;
  DeviceSpan<const T> diagonal = {};  // in these three, empty is the identity
  DeviceSpan<const T> weights = {};
  DeviceSpan<const T> equilibration = {};

  [[nodiscard]] FOXGRID_HOST_DEVICE const Iteration& iteration(std::int64_t column) const {
    return recurrence.iterations.data()[column];
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE DeviceSpan<const T> weights_of(std::int64_t column) const {
    return iteration(column).rr_scale > 0 ? equilibration : weights;
  }
};

template <class T>
struct StepConstants {
  T coefficients[most_step_coefficients];
  bool has_diagonal;  // whether M^-1 is one, so that a step can apply it
  bool is_best;       // whether this iterate is to be kept

  FOXGRID_HOST_DEVICE static StepConstants of(const StepView<T>& view, std::int64_t column) {
    const Iteration& it = view.iteration(column);
    StepConstants constants{{}, view.has_diagonal, it.is_best()};
    const DeviceSpan<double> scalars = view.recurrence.part(view.recurrence.scalars, column);
    for (int i = 0; i < most_step_coefficients; ++i)
      constants.coefficients[i] = i < scalars.size() ? static_cast<T>(scalars.data()[i]) : 0;
    return constants;
  }
  FOXGRID_HOST_DEVICE T operator[](int scalar) const { return coefficients[scalar]; }
};

// A weighted r.r on the scale of the iteration's target.
FOXGRID_HOST_DEVICE inline double scaled_rr(const Iteration& it, double rr) {
  return (it.rr_scale > 0 ? it.rr_scale : 1) * (rr < 0 ? 0 : rr);
}

// Zero where a residual has vanished, so that a fixed number of iterations can go on.
FOXGRID_HOST_DEVICE inline double quotient(double above, double below) {
  return below != 0 ? above / below : 0;
}

// Once the column's totals are there.
template <class Kind>
FOXGRID_HOST_DEVICE void run_scalar_step(const Recurrence& recurrence, std::int64_t column) {
  Iteration& it = recurrence.iterations.data()[column];
  it.is_closing = false;
  if (!is_among(Kind::columns, it)) return;
  Kind::run(it, recurrence.part(recurrence.scalars, column).data(),
            recurrence.part(recurrence.totals, column).data());
}

}  // namespace foxgrid::detail
