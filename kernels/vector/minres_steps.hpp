// Paige and Saunders's MINRES. It minimises the residual in the norm of M^-1, so the residual
// itself is carried along, for the norm that convergence is judged by.
#pragma once

#include "kernels/vector/step.hpp"

namespace foxgrid::detail::minres {

// u and old_u are the last two Lanczos vectors, each times its beta, and z = M^-1 u. q is Az, and
// then the next z. w and old_w are the last two directions.
enum Operand { x, r, q, best, u, old_u, z, w, old_w };
// The first three are the coefficients of Lanczos's recurrence, and then of the directions'.
enum Scalar {
  of_new,
  of_last,
  of_old,
  step,
  of_r,
  of_u,
  epsilon,
  alpha,
  beta,
  old_beta,
  cosine,
  sine,
  delta_bar,
  far_entry,
  phi_bar,
  matrix_norm,
  w_w,
  w_old_w,
  old_w_old_w,
  scalar_count
};
enum Sum { uz, uu, ru, rr, sum_count };

struct Begin : StepOn<WhichColumns::running, 1> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto residual = at.load(r);
    at.store(u, residual);
    at.store(old_u, 0);
    at.store(w, 0);
    at.store(old_w, 0);
    at.add(uz, residual, at.load(z));
  }
};

struct FirstBeta : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* sum) {
    if (sum[uz] < 0) it.phase = Phase::indefinite_preconditioner;
    s[beta] = s[phi_bar] = std::sqrt(std::fabs(sum[uz]));
    s[old_beta] = s[sine] = s[delta_bar] = s[far_entry] = s[matrix_norm] = 0;
    s[w_w] = s[w_old_w] = s[old_w_old_w] = 0;
    s[cosine] = -1;
  }
};

// From z.Az.
struct Alpha : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& /*it*/, double* s, const double* sum) {
    s[of_new] = quotient(1, s[beta]);
    s[alpha] = sum[0] * s[of_new] * s[of_new];
    s[of_last] = -s[alpha] * s[of_new];
    s[of_old] = -quotient(s[beta], s[old_beta]);
  }
};

struct Lanczos : StepOn<WhichColumns::running, sum_count> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto last = at.load(u);
    const auto next =
        std::fma(at[of_last], last, std::fma(at[of_old], at.load(old_u), at[of_new] * at.load(q)));
    const auto weight = at.weight();
    const auto residual = weight * at.load(r);
    at.store(old_u, last);
    at.store(u, next);
    at.add(uu, weight * next, weight * next);
    at.add(ru, residual, weight * next);
    at.add(rr, residual, residual);
    if (!at.has_diagonal) return;
    const auto preconditioned = at.diagonal() * next;
    at.store(q, preconditioned);
    at.add(uz, next, preconditioned);
  }
};

// For a preconditioner that is not diagonal.
struct NextBeta : StepOn<WhichColumns::running, 1> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    at.add(uz, at.load(u), at.load(q));
  }
};

// Takes a column of Lanczos's matrix into its QR factorization.
struct Rotate : StepOn<> {
  FOXGRID_HOST_DEVICE static void run(Iteration& it, double* s, const double* sum) {
    s[old_beta] = s[beta];
    s[beta] = std::sqrt(std::fabs(sum[uz]));
    const double delta = s[cosine] * s[delta_bar] + s[sine] * s[alpha];
    const double gamma_bar = s[sine] * s[delta_bar] - s[cosine] * s[alpha];
    const double gamma = std::sqrt(gamma_bar * gamma_bar + s[beta] * s[beta]);
    s[of_new] = quotient(1, s[old_beta] * gamma);
    s[of_last] = -quotient(delta, gamma);
    s[of_old] = -quotient(s[far_entry], gamma);
    s[far_entry] = s[sine] * s[beta];
    s[delta_bar] = -s[cosine] * s[beta];
    s[matrix_norm] = std::fmax(s[matrix_norm], std::fmax(gamma, std::fabs(s[alpha])));

    // This is |Ar| / |r|. It vanishes at the least residual of a system that has no solution.
    const double gradient = std::sqrt(gamma_bar * gamma_bar + s[delta_bar] * s[delta_bar]);
    const bool is_singular = s[phi_bar] > 0 && gradient <= std::sqrt(s[epsilon]) * s[matrix_norm];
    if (sum[uz] < -s[epsilon] * s[matrix_norm] * s[matrix_norm])
      it.phase = Phase::indefinite_preconditioner;
    if (it.phase == Phase::running && is_singular) it.phase = Phase::breakdown;
    if (it.phase != Phase::running) return;

    s[cosine] = quotient(gamma_bar, gamma);
    s[sine] = quotient(s[beta], gamma);
    s[step] = s[cosine] * s[phi_bar];
    s[phi_bar] *= s[sine];
    s[of_r] = s[sine] * s[sine];
    s[of_u] = -quotient(s[step], gamma);
    const double next_rr =
        s[of_r] * (s[of_r] * sum[rr] + 2 * s[of_u] * sum[ru]) + s[of_u] * s[of_u] * sum[uu];
    it.alpha = s[matrix_norm] * direction_norm(s, gamma);
    it.is_closing = true;
    count_iteration(it, scaled_rr(it, next_rr));
  }

  // Of the new direction, which is a column of the triangular factor's inverse. So it is a lower
  // bound on the norm of the preconditioned matrix's inverse.
  FOXGRID_HOST_DEVICE static double direction_norm(double* s, double gamma) {
    const double with_last = s[of_last] * s[w_w] + s[of_old] * s[w_old_w];
    const double with_old = s[of_last] * s[w_old_w] + s[of_old] * s[old_w_old_w];
    s[old_w_old_w] = s[w_w];
    s[w_old_w] = with_last;
    s[w_w] = quotient(1, gamma * gamma) + s[of_last] * with_last + s[of_old] * with_old;
    return std::sqrt(std::fabs(s[w_w]));
  }
};

struct Advance : StepOn<WhichColumns::closing> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto last = at.load(w);
    const auto direction =
        std::fma(at[of_last], last, std::fma(at[of_old], at.load(old_w), at[of_new] * at.load(z)));
    const auto next = std::fma(at[step], direction, at.load(x));
    at.store(old_w, last);
    at.store(w, direction);
    at.store(x, next);
    at.store(r, std::fma(at[of_u], at.load(u), at[of_r] * at.load(r)));
    at.store(z, at.load(q));
    if (at.is_best) at.store(best, next);
  }
};

}  // namespace foxgrid::detail::minres
