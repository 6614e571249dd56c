// The fused steps of the iterative methods. Each works on every running column, and a step that
// reads a sum empties it.
#pragma once

#include <memory>

#include "kernels/vector/method_scalars.hpp"
#include "kernels/vector/steps.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail {

// What every iterative method has on the device.
template <class T>
struct SystemView {
  Leaves leaves;
  Diagonals<T> diagonals;
  MatrixView<const T> b;
  MatrixView<T> x;
  MatrixView<T> r;
  MatrixView<T> q;             // scratch for a product
  MatrixView<T> best;          // the iterate to fall back on
  DeviceSpan<ExactSum> norms;  // rr and rz of each column; empty between iterations
  DeviceSpan<Iteration> iterations;

  [[nodiscard]] ActiveColumns active() const { return iterations; }
};

template <class T>
struct CgView {
  SystemView<T> system;
  MatrixView<T> p;
  MatrixView<T> z;            // may be the system's q, which has been used by then
  DeviceSpan<ExactSum> pq;    // of each column; empty between iterations
  bool z_is_diagonal = true;  // else the caller makes z and adds r.z
};

// n = Am is in the system's q.
inline constexpr int pipelined_sums = 3;
template <class T>
struct PipelinedView {
  SystemView<T> system;
  MatrixView<T> u, w, m, p, s, q, z;
  DeviceSpan<ExactSum> sums;  // rr, r.u and w.u of each column; empty between iterations
};

template <class T>
class MethodKernels {
 public:
  virtual ~MethodKernels() = default;

  virtual void run(const RowStep& step, const StepView<T>& view, Stream& on) = 0;
  virtual void run(const ScalarStep& step, const Recurrence& recurrence, Stream& on) = 0;

  // Puts v and z after the basis's last vectors, and adds the weighted products of w with all that
  // it then has.
  virtual void extend_and_project(const gmres::Basis<T>& basis, Stream& on) = 0;
  // w += the combination of the basis; adds the weighted w.w.
  virtual void orthogonalize(const gmres::Basis<T>& basis, Stream& on) = 0;
  // w = the combination of the preconditioned basis, if there is one, in the closing columns.
  virtual void combine(const gmres::Basis<T>& basis, Stream& on) = 0;

  // alpha = rz / pq; r -= alpha q; adds rr to the norms. With a diagonal it also makes z and adds
  // rz. Reads 3 values a row and writes 2.
  virtual void cg_update_residual(const CgView<T>& cg, Stream& on) = 0;
  // Makes the step x += alpha p; stop? beta = new rz / old rz; p = z + beta p. That keeps a new
  // best x, and otherwise reads 3 values a row and writes 2.
  virtual std::unique_ptr<DeferredStep> cg_update_direction(const CgView<T>& cg) = 0;

  // z, q, s and p are updated by beta; x, r, u and w advance along them by alpha; adds the sums.
  // When starting, both coefficients are zero.
  virtual void pipelined_step(const PipelinedView<T>& cg, bool starting, Stream& on) = 0;
  // Stop? The next alpha and beta, from the sums.
  virtual void pipelined_finish(const PipelinedView<T>& cg, bool starting, Stream& on) = 0;

  // Keeps x if it is the best so far; x += z, where z is the diagonal times r.
  virtual void jacobi_correct(const SystemView<T>& system, Stream& on) = 0;
  // Stop? Ends an iteration of a stationary method, from the norms.
  virtual void stationary_finish(const SystemView<T>& system, Stream& on) = 0;
};

}  // namespace foxgrid::detail
