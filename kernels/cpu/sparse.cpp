#include <algorithm>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/leaf_loop.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T>
struct SlicedMatrix final : DeviceMatrix {
  std::vector<std::int32_t> order;
  std::vector<SlicedLeaf> leaves;
  std::vector<std::int64_t> value_starts{slice_height<T>};
  std::vector<std::int64_t> cost_before{0};  // each position: bytes moved, vectors included
  std::int64_t matrix_bytes = 0;
  Buffer<T> values;

  [[nodiscard]] std::int64_t bytes() const override { return matrix_bytes; }

  [[nodiscard]] std::int64_t cost(Range positions) const {
    return cost_before[positions.last] - cost_before[positions.first];
  }

  // A thread's part of some positions, balanced by cost.
  [[nodiscard]] Range share(Range positions, int thread, int threads) const {
    const Range part = even_share(cost(positions), thread, threads);
    const auto position_at = [&](std::int64_t spent) {
      return std::lower_bound(cost_before.begin(), cost_before.end(),
                              cost_before[positions.first] + spent) -
             cost_before.begin();
    };
    return {position_at(part.first), position_at(part.last)};
  }
};

template <class T>
class CpuSparseKernels final : public SparseKernels<T> {
 public:
  CpuSparseKernels(Device& device, const Team& team, const LeafKernels<T>& leaf)
      : device_(device), team_(team), leaf_(leaf) {}

  std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                      std::span<const std::int32_t> order) override {
    auto a = std::make_unique<SlicedMatrix<T>>();
    const Range all{0, std::ssize(order)};
    a->order.assign(order.begin(), order.end());
    a->leaves.resize(order.size());
    team_.share(all.size(), std::ssize(rows.values) * 16, [&](Range own) {
      for (auto i = own.first; i < own.last; ++i) a->leaves[i] = plan_leaf(rows, leaves.rows(i));
    });
    if (rows.symmetric) mirror_leaves(a->leaves, leaves.length, slice_height<T>);
    for (const SlicedLeaf& leaf : a->leaves) {
      a->matrix_bytes += leaf.bytes(sizeof(T));
      a->value_starts.push_back(a->value_starts.back() + leaf.value_count);
    }
    for (const std::int32_t leaf : order) {
      a->cost_before.push_back(a->cost_before.back() + a->leaves[leaf].bytes(sizeof(T)) +
                               leaves.length * std::int64_t{3 * sizeof(T)});
    }
    a->values = Buffer<T>(device_, a->value_starts.back() + prefetch_distance / sizeof(T));
    team_.run(a->cost(all), [&](int thread, int threads) {
      const Range own = a->share(all, thread, threads);
      for (const std::int32_t leaf : order.subspan(own.first, own.size())) {
        fill_leaf(rows, leaves.rows(leaf), a->leaves[leaf], factor,
                  a->values.span().data() + a->value_starts[leaf]);
      }
    });
    return a;
  }

  void multiply(const DeviceMatrix& matrix, Range positions, MatrixView<const T> x,
                const Product<T>& product, Stream& on) override {
    on.synchronize();
    if (positions.empty()) return;
    constexpr std::int64_t leaves_between_polls = 16;
    const auto& a = static_cast<const SlicedMatrix<T>&>(matrix);
    const bool compensated = product.fusion == Fusion::compensated;
    team_.run(a.cost(positions) * x.cols(), [&](int thread, int threads) {
      const auto multiply_leaf = [&](std::int64_t position, std::int64_t column) {
        if (thread == 0 && position % leaves_between_polls == 0) team_.poll();
        const std::int32_t leaf = a.order[position];
        const Range rows = product.leaves.rows(leaf);
        leaf_.sliced_product(a.leaves[leaf], a.values.span().data() + a.value_starts[leaf],
                             at(x, rows, column), at(product.y, rows, column),
                             compensated ? at(product.error, rows, column) : nullptr);
        return fuse(leaf_, product, rows, column);
      };
      sum_over_leaves(a.share(positions, thread, threads), {x.cols(), product.gate}, product.sums,
                      multiply_leaf);
    });
  }

 private:
  Device& device_;
  const Team& team_;
  const LeafKernels<T>& leaf_;
};

}  // namespace

template <class T>
std::unique_ptr<SparseKernels<T>> make_sparse_kernels(Device& device, const Team& team,
                                                      const LeafKernels<T>& leaf) {
  return std::make_unique<CpuSparseKernels<T>>(device, team, leaf);
}

template std::unique_ptr<SparseKernels<float>> make_sparse_kernels(Device&, const Team&,
                                                                   const LeafKernels<float>&);
template std::unique_ptr<SparseKernels<double>> make_sparse_kernels(Device&, const Team&,
                                                                    const LeafKernels<double>&);

}  // namespace foxgrid::detail::cpu
