// Van der Vorst's BiCGStab, preconditioned on the right. The products of its second half give the
// next rho and the norm of the next residual too, so an iteration has two reductions.
#pragma once

#include "kernels/vector/step.hpp"

namespace foxgrid::detail::bicgstab {

// z = M^-1 p and v = Az. In the second half, r holds the textbook's s, y = M^-1 s and t = Ay.
enum Operand { x, r, t, best, p, z, v, y, shadow };
enum Scalar { alpha, omega, beta, epsilon, rho, first_rr, scalar_count };
enum Sum { ss, ts, tt, shadow_s, shadow_t, sum_count };

struct Begin : StepOn<WhichColumns::running, 1> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto residual = at.load(r);
    const auto weight = at.weight();
    at.store(p, residual);
    at.store(shadow, weight * (weight * residual));
    if (at.has_diagonal) at.store(z, at.diagonal() * residual);
    at.add(0, weight * residual, weight * residual);
  }
};

struct FirstRho : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& /*it*/, double* s, const double* sum) {
    s[rho] = s[first_rr] = sum[0];
  }
};

// From shadow.v.
struct Alpha : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* sum) {
    s[alpha] = quotient(s[rho], sum[0]);
    if (s[rho] != 0 && !(s[alpha] != 0 && std::fabs(s[alpha]) * s[epsilon] * s[epsilon] < 1))
      it.phase = Phase::breakdown;
  }
};

// s = r - alpha v
struct HalfStep : StepOn<> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto half = std::fma(-at[alpha], at.load(v), at.load(r));
    at.store(r, half);
    if (at.has_diagonal) at.store(y, at.diagonal() * half);
  }
};

struct Products : StepOn<WhichColumns::running, sum_count> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto half = at.load(r);
    const auto product = at.load(t);
    const auto other = at.load(shadow);
    const auto weight = at.weight();
    at.add(ss, weight * half, weight * half);
    at.add(ts, weight * product, weight * half);
    at.add(tt, weight * product, weight * product);
    at.add(shadow_s, other, half);
    at.add(shadow_t, other, product);
  }
};

// Where t is orthogonal to s, any omega but the best one, which is zero, lets the method go on.
struct Omega : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* sum) {
    const double lengths = std::sqrt(quotient(sum[ss], sum[tt]));
    const double least_residual = quotient(sum[ts], sum[tt]);
    s[omega] = std::fabs(least_residual) > s[epsilon] * lengths ? least_residual : 0.7 * lengths;
    const double rr = sum[ss] - s[omega] * (2 * sum[ts] - s[omega] * sum[tt]);
    const double next_rho = sum[shadow_s] - s[omega] * sum[shadow_t];
    s[beta] = quotient(next_rho, s[rho]) * quotient(s[alpha], s[omega]);
    s[rho] = next_rho;
    it.is_closing = true;
    count_iteration(it, scaled_rr(it, rr));
    if (it.phase != Phase::running || !(rr > 0)) return;
    if (rr * s[epsilon] * s[epsilon] > s[first_rr]) {
      it.phase = Phase::diverged;
    } else if (s[omega] == 0 || std::fabs(next_rho) <= s[epsilon] * std::sqrt(rr * s[first_rr])) {
      it.phase = Phase::breakdown;
    }
  }
};

// x += alpha z + omega y; r = s - omega t; p = r + beta (p - omega v)
struct Advance : StepOn<WhichColumns::closing> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto next = std::fma(at[omega], at.load(y), std::fma(at[alpha], at.load(z), at.load(x)));
    const auto residual = std::fma(-at[omega], at.load(t), at.load(r));
    const auto direction =
        std::fma(at[beta], std::fma(-at[omega], at.load(v), at.load(p)), residual);
    at.store(x, next);
    at.store(r, residual);
    at.store(p, direction);
    if (at.has_diagonal) at.store(z, at.diagonal() * direction);
    if (at.is_best) at.store(best, next);
  }
};

}  // namespace foxgrid::detail::bicgstab
