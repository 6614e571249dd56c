// The row steps that serve every method.
#pragma once

#include "kernels/vector/step.hpp"

namespace foxgrid::detail::common {

// Every method's vectors start with the first four.
enum Operand { x, r, q, best, b, magnitudes };

struct KeepBest : StepOn<WhichColumns::with_new_best> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    at.store(best, at.load(x));
  }
};

// Solves the rows that have only a diagonal entry. That is given for them, and zero for the others.
struct SolveIdentityRows : StepOn<WhichColumns::all> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto entry = at.diagonal();
    const auto load = at.load(b);
    const auto value = at.load(x);
    at.store(x, entry != 0 ? load / entry : value);
  }
};

// The squares of the diagonal times r, and of x.
struct EquilibratedNorms : StepOn<WhichColumns::all, 2> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto residual = at.diagonal() * at.load(r);
    const auto value = at.load(x);
    at.add(0, residual, residual);
    at.add(1, value, value);
  }
};

// Turns q from |A||x| into each row's backward error, and sums the weighted squares of |A||x| +
// |b|.
// Its second sum is x.x.
struct BackwardErrors : StepOn<WhichColumns::all, 2> {
  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto size = at.load(q) + std::fabs(at.load(b));
    const auto error = std::fabs(at.load(r));
    const auto weighed = at.weight() * size;
    at.store(q, size > error ? error / size : (error != 0 ? 1 : 0));
    at.add(0, weighed, weighed);
    const auto value = at.load(x);
    at.add(1, value, value);
  }
};

// Of a vector in the place of x, whose compensated product is q + r.
struct Energy : StepOn<WhichColumns::all, 5> {
  enum Sum { energy, magnitude, length, force, work };

  template <class Row>
  FOXGRID_HOST_DEVICE static void run(const Row& at) {
    const auto value = at.load(x);
    const auto product = at.load(q) + at.load(r);
    at.add(energy, value, product);
    at.add(magnitude, std::fabs(value), at.load(magnitudes));
    at.add(length, value, value);
    at.add(force, product, std::fabs(at.diagonal()) * product);
    at.add(work, value, at.load(b));
  }
};

}  // namespace foxgrid::detail::common
