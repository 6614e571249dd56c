// Saad's flexible GMRES, with classical Gram-Schmidt and Givens rotations.
#pragma once

#include "kernels/vector/step.hpp"

namespace foxgrid::detail::gmres {

// v is the newest vector of the basis, z = M^-1 v, and w is Az on its way to be the next v.
enum Operand { x, r, w, best, v, z };
// `length` counts the vectors in the basis, and the coefficients are of a combination of them.
enum Scalar { scale, epsilon, restart, length, matrix_norm, first_coefficient };

constexpr std::int64_t scalar_count(std::int64_t most) {
  return first_coefficient + 4 * (most + 1) + most * (most + 1) / 2;
}

// The small least-squares problem, which lies among a column's scalars.
struct LeastSquares {
  FOXGRID_HOST_DEVICE explicit LeastSquares(double* s)
      : n(static_cast<std::int64_t>(s[length])),
        coefficients(s + first_coefficient),
        cosines(coefficients + static_cast<std::int64_t>(s[restart]) + 1),
        sines(cosines + (cosines - coefficients)),
        load(sines + (sines - cosines)),
        triangle(load + (load - sines)) {}

  [[nodiscard]] FOXGRID_HOST_DEVICE double* column(std::int64_t j) const {
    return triangle + j * (j + 1) / 2;
  }

  std::int64_t n;
  double* coefficients;
  double* cosines;
  double* sines;
  double* load;
  double* triangle;
};

// The vectors of a basis lie side by side, each with all its columns.
template <class T>
struct Basis {
  StepView<T> step;
  MatrixView<T> vectors;
  MatrixView<T> preconditioned;  // empty if M^-1 is diagonal, and so can be applied afterwards

  [[nodiscard]] FOXGRID_HOST_DEVICE const double* scalars(std::int64_t column) const {
    return step.recurrence.part(step.recurrence.scalars, column).data();
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE MatrixView<T> vector(MatrixView<T> of, std::int64_t k) const {
    const std::int64_t columns = step.recurrence.iterations.size();
    return {of.data() + k * columns * of.stride(), of.rows(), columns, of.stride()};
  }
};

struct Begin : StepOn<WhichColumns::running, 1> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto residual = at.load(r);
    const auto weighed = at.weight() * residual;
    at.store(w, residual);
    at.add(0, weighed, weighed);
  }
};

struct FirstNorm : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& /*it*/, double* s, const double* sum) {
    s[length] = s[matrix_norm] = 0;
    const double norm = LeastSquares(s).load[0] = std::sqrt(sum[0]);
    s[scale] = quotient(1, norm);
  }
};

struct Normalize : StepOn<> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto unit = at[scale] * at.load(w);
    at.store(v, unit);
    if (at.has_diagonal) at.store(z, at.diagonal() * unit);
  }
};

// From the products of w with the basis, which has just got v.
struct Project : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& /*it*/, double* s, const double* sum) {
    ++s[length];
    const LeastSquares small(s);
    for (std::int64_t k = 0; k < small.n; ++k) small.coefficients[k] = -sum[k];
  }
};

// From the norm of what is left of w. Takes a column of the Hessenberg matrix into the triangle.
struct Rotate : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* sum) {
    const LeastSquares small(s);
    const std::int64_t j = small.n - 1;
    double* const h = small.column(j);
    double squares = sum[0];
    for (std::int64_t k = 0; k <= j; ++k) {
      h[k] = -small.coefficients[k];
      squares += h[k] * h[k];
    }
    for (std::int64_t k = 0; k < j; ++k) {
      const double upper = small.cosines[k] * h[k] + small.sines[k] * h[k + 1];
      h[k + 1] = small.cosines[k] * h[k + 1] - small.sines[k] * h[k];
      h[k] = upper;
    }
    const double below = std::sqrt(sum[0]);
    const double pivot = std::sqrt(h[j] * h[j] + sum[0]);
    const double noise = s[epsilon] * std::sqrt(squares);
    if (!(pivot > noise)) {
      --s[length];
      if (small.load[j] == 0) return count_iteration(it, 0);
      it.phase = std::isfinite(squares) ? Phase::breakdown : Phase::diverged;
      return;
    }
    small.cosines[j] = h[j] / pivot;
    small.sines[j] = below / pivot;
    h[j] = pivot;
    s[matrix_norm] = std::fmax(s[matrix_norm], std::sqrt(squares));
    it.alpha = s[matrix_norm] / pivot;  // at most the condition number
    small.load[j + 1] = -small.sines[j] * small.load[j];
    small.load[j] *= small.cosines[j];
    s[scale] = quotient(1, below);
    count_iteration(it, scaled_rr(it, small.load[j + 1] * small.load[j + 1]));
    if (it.phase == Phase::running && (s[length] == s[restart] || below <= noise))
      it.phase = Phase::restart;
  }
};

// The coefficients of the correction to x.
struct BackSubstitute : StepOn<WhichColumns::unfinished> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* /*sum*/) {
    const LeastSquares small(s);
    for (std::int64_t j = small.n - 1; j >= 0; --j) {
      small.coefficients[j] = small.load[j] / small.column(j)[j];
      for (std::int64_t k = 0; k < j; ++k)
        small.load[k] -= small.coefficients[j] * small.column(j)[k];
    }
    it.is_closing = true;
  }
};

// With the combination in w.
struct Correct : StepOn<WhichColumns::closing> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto correction = at.has_diagonal ? at.diagonal() * at.load(w) : at.load(w);
    at.store(x, at.load(x) + correction);
  }
};

}  // namespace foxgrid::detail::gmres
