// The CPU's deferred steps, which a product runs a few leaves ahead of itself.
#pragma once

#include "kernels/cpu/leaf_loop.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail::cpu {

template <class T>
class LeafwiseStep : public DeferredStep {
 public:
  // The scalar part, for a running column. The other two calls are then about that column.
  virtual void begin(std::int64_t column) = 0;
  virtual void apply(Range rows) const = 0;
  // What apply() reads.
  [[nodiscard]] virtual PrefetchTargets<T> operands(Range rows) const = 0;
};

// Applies a step at some positions of an order by rising leaves, each just before a product first
// reads it. So the product finds its vectors still in cache.
template <class T>
class StepAhead {
 public:
  StepAhead(const LeafwiseStep<T>& step, Leaves leaves, std::span<const std::int32_t> order,
            Range positions)
      : step_(step), leaves_(leaves), order_(order), left_(positions) {}

  // Applies it before `end`. Returns what the next position will read, if there is one.
  PrefetchTargets<T> up_to(std::int64_t end) {
    for (; left_.first < std::min(end, left_.last); ++left_.first)
      step_.apply(leaves_.rows(order_[left_.first]));
    if (left_.first + 1 >= left_.last) return {};  // the last leaf can be short
    return step_.operands(leaves_.rows(order_[left_.first]));
  }

 private:
  const LeafwiseStep<T>& step_;
  Leaves leaves_;
  std::span<const std::int32_t> order_;
  Range left_;
};

}  // namespace foxgrid::detail::cpu
