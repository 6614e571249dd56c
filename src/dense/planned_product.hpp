// A product as the two algorithms see it: planned, and in real numbers whatever its type. A complex
// matrix is a real one with twice the rows, and transposes are left to the local gemm.
#pragma once

#include <functional>

#include "dense/product_plan.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail::fox {

// What a local gemm scales C's old values by.
enum class Beta { zero, one, given };

template <class T>
struct PlannedProduct {
  ProductShape shape;
  Plan plan;
  int reals_per_entry = 1;
  MatrixView<T> a, b;  // this rank's parts, which are only read
  MatrixView<T> c;
  // Queues c = alpha op(a) op(b) + beta c on the compute stream.
  std::function<void(MatrixView<T> a, MatrixView<T> b, Beta beta, MatrixView<T> c)> gemm;
  std::function<void(double share)> monitor;
  Buffer<std::byte>* scratch = nullptr;

  void report_progress(std::int64_t steps_done, std::int64_t steps) const {
    if (monitor) monitor(static_cast<double>(steps_done) / static_cast<double>(steps));
  }
};

// Collective. Each returns once C is complete.
template <class T>
void run_fox(Runtime& runtime, const PlannedProduct<T>& product);
template <class T>
void run_split_and_reduce(Runtime& runtime, const PlannedProduct<T>& product);

}  // namespace foxgrid::detail::fox
