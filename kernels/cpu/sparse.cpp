#include <algorithm>
#include <mutex>
#include <vector>

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/leafwise_step.hpp"
#include "kernels/cpu/sliced_matrix.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T>
std::span<T> in_place(DeviceSpan<T> memory) {
  return std::span<T>(memory.data(), memory.size());
}

template <class T>
class CpuSparseKernels final : public SparseKernels<T> {
 public:
  CpuSparseKernels(Device& device, const Team& team, const LeafKernels<T>& leaf)
      : device_(device), team_(team), leaf_(leaf) {}

  std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                      std::span<const std::int32_t> order) override {
    const Sparsity sparsity{rows.starts, rows.columns};
    const std::span<const T> values = rows.values;
    auto a = std::make_unique<SlicedMatrix<T>>();
    a->rows = leaves;
    a->order.assign(order.begin(), order.end());
    a->leaves.resize(order.size());
    // A mirrored step is more work, which only a matrix that outgrows a core's cache repays.
    const LayoutOptions options{
        .with_windows = leaf_.picks_from_windows,
        .with_mirrors =
            rows.symmetric && std::ssize(values) * std::int64_t{sizeof(T)} > core_cache_bytes};
    std::mutex allocating;
    const ListAllocator allocate = [&](std::int64_t bytes) {
      const std::lock_guard lock(allocating);
      return a->lists.emplace_back(device_, bytes).span().data();
    };
    team_.share(leaves.count(), std::ssize(values) * 16, [&](Range own) {
      plan_leaves<T>(sparsity, leaves, own, options, allocate, a->leaves);
    });
    if (options.with_mirrors) mirror_leaves<T>(team_, leaves, a->leaves);
    for (const SlicedLeaf& leaf : a->leaves) {
      a->matrix_bytes += leaf.bytes(sizeof(T));
      a->value_starts.push_back(a->value_starts.back() + leaf.value_count);
    }
    for (const std::int32_t leaf : order) {
      a->cost_before.push_back(a->cost_before.back() + a->leaves[leaf].bytes(sizeof(T)) +
                               leaves.length * std::int64_t{3 * sizeof(T)});
      a->reach_before.push_back(std::max(
          a->reach_before.back(), ceil_div(a->leaves[leaf].reach + sparse_reach, leaves.length)));
    }
    // This much stays in the shared cache, from which the processor prefetches well by itself.
    constexpr std::int64_t most_bytes_without_prefetching = 8 * core_cache_bytes;
    a->is_prefetched = a->cost_before.back() + rows.bytes_between > most_bytes_without_prefetching;
    a->values = Buffer<T>(device_, a->value_starts.back() + prefetch_distance / sizeof(T));
    fill(*a, sparsity.starts, values, factor);
    if (rows.updatable) {
      a->starts = Buffer<std::int64_t>(device_, std::ssize(sparsity.starts));
      team_.share(a->starts.size(), a->starts.span().bytes(), [&](Range own) {
        std::copy_n(&sparsity.starts[own.first], own.size(), a->starts.span().data() + own.first);
      });
    }
    return a;
  }

  void set_values(DeviceMatrix& matrix, std::span<const T> given, T factor, Stream& on) override {
    on.synchronize();
    auto& a = static_cast<SlicedMatrix<T>&>(matrix);
    fill(a, std::span(a.starts.span().data(), a.starts.size()), given, factor);
  }

  std::unique_ptr<DeviceMatrix> build_from_device(const RowsOnDevice<T>& rows, T factor,
                                                  Leaves leaves,
                                                  std::span<const std::int32_t> order) override {
    return build({in_place(rows.starts), in_place(rows.columns), in_place(rows.values),
                  rows.symmetric, rows.updatable},
                 factor, leaves, order);
  }

  void set_values_from_device(DeviceMatrix& a, DeviceSpan<const T> values, Stream& on) override {
    set_values(a, in_place(values), 1, on);
  }

  void multiply(const DeviceMatrix& matrix, Range positions, MatrixView<const T> x,
                const Product<T>& product, Stream& on) override {
    on.synchronize();
    if (positions.empty()) return;
    const auto& a = static_cast<const SlicedMatrix<T>&>(matrix);
    team_.run(a.cost(positions) * x.cols(), [&](int thread, int threads) {
      sum_over_leaves(a.share(positions, thread, threads), {x.cols(), product.active}, product.sums,
                      threads, [&](std::int64_t position, std::int64_t column) {
                        return multiply_leaf(a, position, x, column, product, {}, thread);
                      });
    });
  }

  void multiply_after(DeferredStep& deferred, const DeviceMatrix& matrix, Range positions,
                      MatrixView<const T> x, const Product<T>& product,
                      const std::function<void()>& when_others_are_ready, Stream& on) override {
    // Shorter vectors stay in cache anyway, and several would not.
    constexpr std::int64_t least_rows = 8192;
    const Leaves leaves = product.leaves;
    on.synchronize();
    if (x.cols() > 1 || leaves.padded_rows < least_rows || !ColumnSet{1, product.active}.runs(0)) {
      return SparseKernels<T>::multiply_after(deferred, matrix, positions, x, product,
                                              when_others_are_ready, on);
    }
    const auto& a = static_cast<const SlicedMatrix<T>&>(matrix);
    auto& step = static_cast<LeafwiseStep<T>&>(deferred);
    step.begin(0);
    const auto step_now = [&](Range some) {
      StepAhead<T>(step, leaves, a.order, some).up_to(some.last);
    };
    const std::int64_t others = leaves.count() - positions.last;
    team_.share(others, vector_pass_bytes<T>({others * leaves.length}), [&](Range own) {
      step_now({positions.last + own.first, positions.last + own.last});
    });
    when_others_are_ready();

    const std::int64_t reach = a.reach_before[positions.last];
    team_.run_together(a.cost(positions), [&](int thread, int threads) {
      const Range own = a.share(positions, thread, threads);
      Range inner = own;  // what no other thread reads
      if (threads > 1) {
        inner.first = std::min(own.first + reach, own.last);
        inner.last = std::max(own.last - reach, inner.first);
        step_now({own.first, inner.first});
        step_now({inner.last, own.last});
#pragma omp barrier
      }
      StepAhead<T> ahead(step, leaves, a.order, inner);
      sum_over_leaves(own, {1, product.active}, product.sums, threads,
                      [&](std::int64_t position, std::int64_t column) {
                        return multiply_leaf(a, position, x, column, product,
                                             ahead.up_to(position + reach + 1), thread);
                      });
      ahead.up_to(inner.last);  // if the column has just stopped
    });
  }

 private:
  // A leaf is filled by the thread that will multiply it.
  void fill(SlicedMatrix<T>& a, std::span<const std::int64_t> starts, std::span<const T> given,
            T factor) const {
    const Range all{0, std::ssize(a.order)};
    team_.run(a.cost(all), [&](int thread, int threads) {
      const Range own = a.share(all, thread, threads);
      for (const std::int32_t leaf : std::span(a.order).subspan(own.first, own.size())) {
        fill_leaf(starts, given, a.rows.rows(leaf), a.leaves[leaf], factor,
                  a.values.span().data() + a.value_starts[leaf]);
      }
    });
  }

  LeafSums multiply_leaf(const SlicedMatrix<T>& a, std::int64_t position, MatrixView<const T> x,
                         std::int64_t column, const Product<T>& product,
                         PrefetchTargets<T> prefetched, int thread) const {
    constexpr std::int64_t leaves_between_polls = 16;
    if (thread == 0 && (position + 1) % leaves_between_polls == 0) team_.poll();
    const std::int32_t leaf = a.order[position];
    const Range rows = product.leaves.rows(leaf);
    if (a.is_prefetched) {
      a.prefetch_lists(position);
      if (prefetched[0] == nullptr) prefetched = operands_of(product, rows, column);
    } else {
      prefetched = {};
    }
    T* error = product.fusion == Fusion::compensated ? at(product.error, rows, column) : nullptr;
    leaf_.sliced_product(summation_of(product.fusion), a.leaves[leaf], a.values_of(leaf),
                         at(x, rows, column), at(product.y, rows, column), error, prefetched);
    return fuse(leaf_, product, rows, column);
  }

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
