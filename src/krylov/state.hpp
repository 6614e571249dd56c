// The system that an iterative method works on, and the vectors that all methods have.
#pragma once

#include <vector>

#include "kernels/vector/method_kernels.hpp"
#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"

namespace foxgrid::detail {

template <class T>
class VendorOperator;

// All of it is borrowed.
template <class T>
struct LinearSystem {
  Operator<T>& a;
  Preconditioner<T>& m;
  Diagonals<T> diagonals;               // of the norms; the second is M^-1 if that is diagonal
  VendorOperator<T>* vendor = nullptr;  // the same matrix, if a vendor's library has it too
};

// Squared norms of a true residual. Penalty rows are weighed down in rr and plain_rr.
struct ResidualNorms {
  double rr = 0;
  double rz = 0;
  double plain_rr = 0;  // as a check without extra precision would find it
  double raw_rr = 0;    // with only the hard penalties weighed down
};

// Who only runs a method from some r, and never asks for a true residual, needs no b.
enum class Load { kept, none };

// A x = b for some columns, on the device.
template <class T>
struct State {
  State(const LinearSystem<T>& of, std::int64_t columns, Load load = Load::kept);

  [[nodiscard]] std::int64_t columns() const { return iterations.size(); }
  [[nodiscard]] SystemView<T> view();

  // Collective. Sets r = b - Ax, computed in twice the precision, and returns its norms.
  std::vector<ResidualNorms> true_residual();
  // Collective. The same for x = 0, whatever x holds.
  std::vector<ResidualNorms> residual_of_zero();

  Runtime& runtime;
  LinearSystem<T> system;
  Vector<T> b;
  Vector<T> x;
  Vector<T> r;
  Vector<T> q;  // scratch for a product
  Buffer<ExactSum> norms;
  Buffer<Iteration> iterations;

 private:
  std::vector<ResidualNorms> subtract_from_b();
  Buffer<ExactSum> true_sums_;
};

template <class T>
MethodKernels<T>& method_kernels(const Runtime& runtime) {
  return *runtime.device().kernels<T>().method;
}

}  // namespace foxgrid::detail
