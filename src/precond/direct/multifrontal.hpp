// The numerical factorization. A front is the matrix's entries plus its children's contributions,
// added in the tree's order.
#pragma once

#include "kernels/buffer.hpp"
#include "kernels/direct/front_kernels.hpp"
#include "precond/direct/factor_plan.hpp"

namespace foxgrid::detail {

// This rank's part of a factor, laid out as a plan says.
template <class T>
struct FactorValues {
  Buffer<T> panels;
  Buffer<Pivot<T>> pivots;

  [[nodiscard]] Front<T> front(const FactorPlan::OwnFront& own, T* stack = nullptr) {
    return {own.shape, panels.span().data() + own.factor, pivots.span().data() + own.first_pivot,
            stack == nullptr ? nullptr : stack + own.contribution};
  }
};

// Collective. Factors `factor` times the matrix, equilibrated and rounded to T, onto the device. Of
// a symmetric matrix it reads one of each pair of entries.
template <class T, class Given>
FactorValues<T> factorize(Runtime& runtime, const FactorPlan& plan, const RowMatrix<Given>& a,
                          Given factor, const Equilibration& scaling, Pivoting pivoting);

}  // namespace foxgrid::detail
