// The two sweeps over a block, with one value in each thread. Between them, the first warp finds
// the block's ends.
#pragma once

#include "kernels/cuda/warp_scan.cuh"

namespace foxgrid::detail::cuda {

template <class Value, int Threads>
class BlockScan {
 public:
  static constexpr int warps = Threads / warp_lanes;
  static_assert(warps >= 1 && warps <= warp_lanes && (Threads & (Threads - 1)) == 0);

  struct Shared {
    Bits<Value> totals[warps];
    Bits<Value> prefixes[warps + 1];
  };

  __device__ __forceinline__ explicit BlockScan(Shared& shared) : shared_(shared) {}

  __device__ __forceinline__ static bool in_first_warp() { return threadIdx.x < warp_lanes; }

  // Collective, with a barrier.
  template <class Op>
  __device__ __forceinline__ void sweep_up(const Value& own, const Op& op) {
    thread_node_ = warp_sweep_up<warp_lanes>(own, op);
    if (lane() == warp_lanes - 1) shared_.totals[warp()].set(thread_node_);
    __syncthreads();
    if (!in_first_warp()) return;
    warp_node_ = warp_sweep_up<warps>(shared_.totals[lane() % warps].get(), op);
  }

  // The first warp calls this. The total of the first `threads` threads, a power of two.
  __device__ __forceinline__ Value total(int threads = Threads) const {
    if (threads <= warp_lanes) return from_lane(thread_node_, threads - 1);
    return from_lane(warp_node_, threads / warp_lanes - 1);
  }

  // Collective, with a barrier. From the block's ends, which only the first warp need know, to
  // this thread's.
  template <class Op>
  __device__ __forceinline__ Ends<Value> sweep_down(const Ends<Value>& block, const Op& op) {
    if (in_first_warp()) {
      const Ends<Value> ends = warp_sweep_down<warps>(warp_node_, block, op);
      if (lane() == 0) shared_.prefixes[0].set(ends.before);
      if (lane() < warps) shared_.prefixes[lane() + 1].set(ends.after);
    }
    __syncthreads();
    const Ends<Value> ends{shared_.prefixes[warp()].get(), shared_.prefixes[warp() + 1].get()};
    return warp_sweep_down<warp_lanes>(thread_node_, ends, op);
  }

  // The block's ends, for any thread, after the sweep down.
  __device__ __forceinline__ Ends<Value> ends() const {
    return {shared_.prefixes[0].get(), shared_.prefixes[warps].get()};
  }

 private:
  __device__ __forceinline__ static int warp() {
    return static_cast<int>(threadIdx.x / warp_lanes);
  }

  Shared& shared_;
  Value thread_node_{};
  Value warp_node_{};
};

}  // namespace foxgrid::detail::cuda
