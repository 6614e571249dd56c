// The system that an iterative method works on, and the vectors that all methods have.
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "kernels/vector/method_kernels.hpp"
#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"

namespace foxgrid::detail {

template <class T>
class VendorOperator;

// Rows that have only a diagonal entry can be solved first. Then no residual has anything in them,
// and a method may work with a matrix that lacks their columns.
template <class T>
struct IdentityRows {
  Operator<T>* with_columns = nullptr;  // the matrix as it was given; null if there are none
  DeviceSpan<const T> diagonal = {};    // zero in the other rows
};

// All of it is borrowed.
template <class T>
struct LinearSystem {
  Operator<T>& a;
  Preconditioner<T>& m;
  Diagonals<T> diagonals;               // of the norms; the second is M^-1 if that is diagonal
  VendorOperator<T>* vendor = nullptr;  // the same matrix, if a vendor's library has it too
  // The inverse of each row's largest magnitude, which is only kept if those differ much.
  bool is_unevenly_scaled = false;
  DeviceSpan<const T> equilibration = {};
  IdentityRows<T> identity_rows = {};

  // The matrix that residuals are made with.
  [[nodiscard]] Operator<T>& given() const {
    return identity_rows.with_columns != nullptr ? *identity_rows.with_columns : a;
  }
};

// Squared norms of a true residual. Penalty rows are weighed down in rr and plain_rr.
struct ResidualNorms {
  double rr = 0;
  double rz = 0;
  double plain_rr = 0;  // as a check without extra precision would find it
  double raw_rr = 0;    // with only the hard penalties weighed down
  // These two are zero unless the system is unevenly scaled.
  double equilibrated_rr = 0;
  double xx = 0;
};

// Who only runs a method from some r, and never asks for a true residual, needs no b.
enum class Load { kept, none };

// A x = b for some columns, on the device.
template <class T>
struct State {
  State(const LinearSystem<T>& of, std::int64_t columns, Load load = Load::kept);

  [[nodiscard]] std::int64_t columns() const { return iterations.size(); }
  [[nodiscard]] SystemView<T> view();
  // For steps on x, r, q, the best iterate, and some more vectors.
  [[nodiscard]] StepView<T> step_view(const Recurrence& recurrence,
                                      std::initializer_list<MatrixView<T>> more);

  // Collective. Runs one of the common steps with this diagonal, and returns each column's sums.
  std::vector<std::array<double, most_step_sums>> measure(const RowStep& step, StepView<T> with,
                                                          DeviceSpan<const T> diagonal = {});
  [[nodiscard]] StepView<T> common_view() { return step_view({iterations.span()}, {b.view()}); }
  // For a method whose own steps leave that out.
  void keep_best(Stream& on);

  // Collective. Sets r = b - Ax, computed in twice the precision, and returns its norms. It solves
  // the identity rows first.
  std::vector<ResidualNorms> true_residual();
  // Collective. The same for x = 0, whatever x holds.
  std::vector<ResidualNorms> residual_of_zero();

  Runtime& runtime;
  LinearSystem<T> system;
  Vector<T> b;
  Vector<T> x;
  Vector<T> r;
  Vector<T> q;     // scratch for a product
  Vector<T> best;  // the iterate to fall back on
  Buffer<ExactSum> norms;
  Buffer<Iteration> iterations;

 private:
  std::vector<ResidualNorms> subtract_from_b();
  DeviceSpan<ExactSum> empty_sums(int per_column);
  std::vector<ExactSum> totals(DeviceSpan<ExactSum> sums);

  Buffer<ExactSum> sums_;
};

template <class T>
MethodKernels<T>& method_kernels(const Runtime& runtime) {
  return *runtime.device().kernels<T>().method;
}

}  // namespace foxgrid::detail
