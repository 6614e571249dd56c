// Lets the functions of primitives.hpp work on a GPU's memory. Compile it with nvcc, and with
// --fmad=false if a functor's bits should be those of the CPU. Functors must be callable on both
// the host and the device, and the context's device must be "cuda".
#pragma once

#include <cstddef>

#include "foxgrid/primitives.hpp"
#include "kernels/cuda/partition.cuh"
#include "kernels/cuda/scan.cuh"

namespace foxgrid {

// Borrowed items in the memory of the context's GPU. Work that writes them must be complete.
template <class T>
class GpuSpan {
 public:
  GpuSpan(T* data, std::size_t size) : data_(data), size_(size) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  T* data_;
  std::size_t size_;
};

template <class T>
struct detail::Backend<GpuSpan<T>> {
  static constexpr bool on_gpu = true;
  template <class Item, class Value, class Op>
  using Scan = cuda::Scan<Item, Value, Op>;
  template <class Item, class Rule>
  using Partition = cuda::Partition<Item, Rule>;
};

}  // namespace foxgrid
