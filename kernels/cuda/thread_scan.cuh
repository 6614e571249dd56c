// The tree of scan_carry.hpp over one thread's items. Each layer above does the same two sweeps
// over the totals of the layer below:
//
//   up, with doubling stride     [1, 2, 3, 4] -> [1, 3, 3, 10]
//   down, with halving stride    [1, 3, 3, 10] -> [1, 3, 6, 10]
//
// Between them, node i is the total of the largest whole subtree that ends with item i.
#pragma once

#include "kernels/cuda/bits.cuh"

namespace foxgrid::detail::cuda {

// The prefixes at the two ends of a subtree. The second is not the first plus the subtree's
// total, unless the subtree is a left child: so it has to come from above.
template <class Value>
struct Ends {
  Value before;
  Value after;
};

template <class Value, int N, class Op>
__device__ __forceinline__ void thread_sweep_up(Items<Value, N>& nodes, const Op& op) {
  static_assert(N <= 32 && (N & (N - 1)) == 0);
  FOXGRID_UNROLL
  for (int i = 1; i < N; i += 2) {
    FOXGRID_UNROLL
    for (int level = 0; level < 5; ++level) {
      const int stride = 1 << level;
      if ((i + 1) % (2 * stride) == 0) nodes.at[i] = op(nodes.at[i - stride], nodes.at[i]);
    }
  }
}

// Returns the prefix before each item, and after the last.
template <class Value, int N, class Op>
__device__ __forceinline__ Items<Value, N + 1> thread_sweep_down(const Items<Value, N>& nodes,
                                                                 const Ends<Value>& ends,
                                                                 const Op& op) {
  Items<Value, N + 1> prefixes;
  prefixes.at[0] = ends.before;
  FOXGRID_UNROLL
  for (int i = 1; i < N; ++i) prefixes.at[i] = op(prefixes.at[i & (i - 1)], nodes.at[i - 1]);
  prefixes.at[N] = ends.after;
  return prefixes;
}

}  // namespace foxgrid::detail::cuda
