// The fused vector steps of the solvers. Each works on every running column.
#pragma once

#include "kernels/device.hpp"
#include "kernels/product.hpp"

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
  DeviceSpan<ExactSum> norms;  // rr and rz of each column; empty between iterations
  DeviceSpan<Iteration> iterations;
};

template <class T>
struct CgView {
  SystemView<T> system;
  MatrixView<T> p;
  DeviceSpan<ExactSum> pq;    // of each column; empty between iterations
  bool z_is_diagonal = true;  // else the caller puts z in q, between cg_advance and cg_add_rz
};

// n = Am is in the system's q.
inline constexpr int pipelined_sums = 3;
template <class T>
struct PipelinedView {
  SystemView<T> system;
  MatrixView<T> u, w, m, p, s, q, z;
  DeviceSpan<ExactSum> sums;  // rr, r.u and w.u of each column; empty between iterations
};

// Sums that true_residual adds for each column: rr, rz, the rr of plain b - q, and an rr in which
// only the weights of at most `hard_penalty_weight` apply.
inline constexpr int true_residual_sums = 4;
inline constexpr double hard_penalty_weight = 0x1p-24;

struct TrueResidualTerms {
  double of[true_residual_sums];
};

// One row's.
FOXGRID_HOST_DEVICE inline TrueResidualTerms true_residual_terms(double r, double plain,
                                                                 double weight,
                                                                 double preconditioner) {
  const double raw = (weight <= hard_penalty_weight ? weight : 1) * r;
  return {{(weight * r) * (weight * r), r * (std::fabs(preconditioner) * r),
           (weight * plain) * (weight * plain), raw * raw}};
}

// A step that reads a sum empties it.
template <class T>
class VectorKernels {
 public:
  virtual ~VectorKernels() = default;

  // p = z
  virtual void cg_restart(const CgView<T>& cg, Stream& on) = 0;
  // alpha = rz / pq; r -= alpha q; z replaces q; adds rr and rz to the norms. Reads 3 values a
  // row and writes 2.
  virtual void cg_advance(const CgView<T>& cg, Stream& on) = 0;
  // Adds r.q to the norms, as rz.
  virtual void cg_add_rz(const CgView<T>& cg, Stream& on) = 0;
  // x += alpha p; stop? beta = new rz / old rz; p = z + beta p. Reads 3 and writes 2.
  virtual void cg_direction(const CgView<T>& cg, Stream& on) = 0;

  // True only if no column runs, so that the rest of a batch can be skipped. A back end that would
  // have to wait for the answer says false.
  [[nodiscard]] virtual bool has_stopped(Gate /*gate*/) const { return false; }

  // z, q, s and p turn by beta; x, r, u and w advance along them by alpha; adds the sums. When
  // starting, both coefficients are zero.
  virtual void pipelined_step(const PipelinedView<T>& cg, bool starting, Stream& on) = 0;
  // Stop? The next alpha and beta, from the sums.
  virtual void pipelined_judge(const PipelinedView<T>& cg, bool starting, Stream& on) = 0;

  // Fusion::update with no matrix. y may be `base`.
  virtual void update(const Product<T>& step, Stream& on) = 0;
  // to[rows[i]] -= from[i]. No row comes twice.
  virtual void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from,
                           MatrixView<T> to, Gate gate, Stream& on) = 0;
  virtual void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to, Gate gate,
                        Stream& on) = 0;
  virtual void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to, Gate gate,
                          Stream& on) = 0;

  // x += z
  virtual void jacobi_correct(const SystemView<T>& system, Stream& on) = 0;
  // Stop? Ends an iteration of a stationary method, from the norms.
  virtual void judge_sweep(const SystemView<T>& system, Stream& on) = 0;

  // Given a compensated product Ax = q + r, sets r = b - Ax, in all columns. Its sums are taken
  // in double precision.
  virtual void true_residual(const SystemView<T>& system, DeviceSpan<ExactSum> sums,
                             Stream& on) = 0;
};

}  // namespace foxgrid::detail
