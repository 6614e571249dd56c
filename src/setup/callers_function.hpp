// A linear map that the caller supplies: a matrix-free product, or a preconditioner.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "foxgrid/error.hpp"
#include "foxgrid/spans.hpp"
#include "kernels/buffer.hpp"
#include "kernels/vector/product.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

template <class T>
class CallersFunction {
 public:
  using OnHost = std::function<void(std::span<const T>, std::span<T>)>;
  using OnGpu = std::function<void(GpuSpan<const T>, GpuSpan<T>)>;

  CallersFunction() = default;
  CallersFunction(OnHost on_host, OnGpu on_gpu)
      : on_host_(std::move(on_host)), on_gpu_(std::move(on_gpu)) {}

  [[nodiscard]] bool is_given() const { return on_host_ || on_gpu_; }
  [[nodiscard]] bool runs_on(const Runtime& runtime) const {
    return on_host_ || (on_gpu_ && !runtime.device_is_host());
  }

  // Makes room for this many of the caller's rows, and columns.
  void reserve(const Runtime& runtime, std::int64_t rows, std::int64_t columns) {
    rows_ = rows;
    staged_.resize(runtime.device_is_host() || on_gpu_ ? 0 : 2 * rows);
    iterations_.resize(columns);
  }

  // Calls it for each active column, which means waiting for the device.
  void apply(const Runtime& runtime, MatrixView<T> x, MatrixView<T> y, ActiveColumns active,
             Stream& on) {
    if (!active.empty())
      runtime.device().copy_to_host(active.data(), iterations_.data(), active.bytes(), on);
    on.synchronize();
    for (std::int64_t c = 0; c < x.cols(); ++c) {
      if (!active.empty() && !iterations_[c].running()) continue;
      try {
        call(runtime, x.column(c).subspan(0, rows_), y.column(c).subspan(0, rows_), on);
      } catch (const Error& error) {  // the other ranks need not have this one
        throw Failure(error.kind() == Error::Kind::input ? Blame::input : Blame::machine,
                      error.what());
      }
    }
  }

 private:
  void call(const Runtime& runtime, DeviceSpan<T> x, DeviceSpan<T> y, Stream& on) {
    const auto rows = static_cast<std::size_t>(rows_);
    if (runtime.device_is_host()) return on_host_({x.data(), rows}, {y.data(), rows});
    if (on_gpu_) {
      auto* stream = static_cast<CUstream_st*>(runtime.gpu_handle_of(on));
      return on_gpu_({x.data(), rows, stream}, {y.data(), rows, stream});
    }
    const std::span<T> both(staged_);
    download(runtime.device(), x, both.first(rows), on);
    on_host_(both.first(rows), both.last(rows));
    upload(runtime.device(), both.last(rows), y, on);
  }

  OnHost on_host_;
  OnGpu on_gpu_;
  std::int64_t rows_ = 0;
  std::vector<T> staged_;
  std::vector<Iteration> iterations_;
};

}  // namespace foxgrid::detail
