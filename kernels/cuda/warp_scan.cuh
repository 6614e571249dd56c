// The two sweeps over a warp, with one value in each lane. All 32 lanes call each function.
#pragma once

#include "kernels/cuda/thread_scan.cuh"

namespace foxgrid::detail::cuda {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

__device__ __forceinline__ int lane() { return static_cast<int>(threadIdx.x % warp_lanes); }

// The value of lane `source`, modulo 32.
template <class Value>
__device__ __forceinline__ Value from_lane(const Value& value, int source) {
  auto bits = bits_as<Bits<Value>>(value);
  FOXGRID_UNROLL
  for (int i = 0; i < Bits<Value>::size; ++i) {
    bits.parts[i] = __shfl_sync(all_lanes, bits.parts[i], source & (warp_lanes - 1));
  }
  return bits.get();
}

// Over the first Lanes lanes. Returns this lane's node.
template <int Lanes, class Value, class Op>
__device__ __forceinline__ Value warp_sweep_up(Value node, const Op& op) {
  FOXGRID_NO_UNROLL
  for (int stride = 1; stride < Lanes; stride *= 2) {
    const Value left = from_lane(node, lane() - stride);
    if (((lane() + 1) & (2 * stride - 1)) == 0) node = op(left, node);
  }
  return node;
}

// From the ends of the first Lanes lanes together, to those of this lane.
template <int Lanes, class Value, class Op>
__device__ __forceinline__ Ends<Value> warp_sweep_down(Value node, const Ends<Value>& ends,
                                                       const Op& op) {
  const int end = lane() + 1;
  if (end == Lanes) node = ends.after;
  FOXGRID_NO_UNROLL
  for (int stride = Lanes / 2; stride > 0; stride /= 2) {
    Value before = from_lane(node, lane() - stride);
    if (end == stride) before = ends.before;
    if ((end & -end) == stride) node = op(before, node);
  }
  Value before = from_lane(node, lane() - 1);
  if (lane() == 0) before = ends.before;
  return {before, node};
}

}  // namespace foxgrid::detail::cuda
