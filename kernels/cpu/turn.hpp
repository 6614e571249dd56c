// x += alpha p and p = z + beta p in one column, as CG's product needs p.
#pragma once

#include "kernels/cpu/leaf_loop.hpp"
#include "kernels/vector_kernels.hpp"

namespace foxgrid::detail::cpu {

template <class T>
struct Turn {
  // Ends the column's iteration, from its norms.
  static Turn ending(const CgView<T>& cg, std::int64_t column) {
    const SystemView<T>& s = cg.system;
    Iteration& it = s.iterations.data()[column];
    const double rr = s.norms.data()[2 * column].take();
    const double rz = s.norms.data()[2 * column + 1].take();
    const auto beta = static_cast<T>(cg_beta(it, rz));
    finish_iteration(it, rr, rz);
    return {static_cast<T>(it.alpha), beta, s.q.column(column).data(), cg.p.column(column).data(),
            s.x.column(column).data()};
  }

  void apply(const LeafKernels<T>& leaf, Range rows) const {
    leaf.update_direction(rows.size(), alpha, beta, z + rows.first, p + rows.first, x + rows.first);
  }

  T alpha;
  T beta;
  const T* z;
  T* p;
  T* x;
};

// Turns some positions of an order by rising leaves, each just before a product first reads it. So
// the product finds p, and the room for q, still in cache.
template <class T>
class TurnAhead {
 public:
  TurnAhead(const LeafKernels<T>& leaf, const Turn<T>& turn, Leaves leaves,
            std::span<const std::int32_t> order, Range positions)
      : leaf_(leaf), turn_(turn), leaves_(leaves), order_(order), left_(positions) {}

  // Turns those before `end`. Returns what the next one will read, if there is one.
  Upcoming<T> up_to(std::int64_t end) {
    for (; left_.first < std::min(end, left_.last); ++left_.first)
      turn_.apply(leaf_, leaves_.rows(order_[left_.first]));
    if (left_.first + 1 >= left_.last) return {};  // the last leaf can be short
    const std::int64_t row = leaves_.rows(order_[left_.first]).first;
    return {turn_.z + row, turn_.p + row, turn_.x + row};
  }

 private:
  const LeafKernels<T>& leaf_;
  Turn<T> turn_;
  Leaves leaves_;
  std::span<const std::int32_t> order_;
  Range left_;
};

}  // namespace foxgrid::detail::cpu
