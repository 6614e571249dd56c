// Lets the functions of primitives.hpp work on a GPU's memory. Compile it with nvcc, and with
// --fmad=false if a functor's bits should be those of the CPU. Functors must be callable on both
// the host and the device, and the context's device must be "cuda".
#pragma once

#include "foxgrid/primitives.hpp"
#include "kernels/cuda/partition.cuh"
#include "kernels/cuda/scan.cuh"

namespace foxgrid {

template <class T>
struct detail::Backend<GpuSpan<T>> {
  static constexpr bool on_gpu = true;
  template <class Item, class Value, class Op>
  using Scan = cuda::Scan<Item, Value, Op>;
  template <class Item, class Rule>
  using Partition = cuda::Partition<Item, Rule>;
};

}  // namespace foxgrid
