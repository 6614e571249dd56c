// A product of matrices in the host's memory, made on the GPUs.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "dense/multiply.hpp"
#include "kernels/buffer.hpp"
#include "kernels/library_kernels.hpp"

namespace foxgrid::detail::pblas {

// A rank's part of a matrix on the device, without gaps between the columns.
template <class V>
class DeviceCopy {
 public:
  DeviceCopy(Runtime& runtime, std::int64_t rows, std::int64_t cols)
      : runtime_(runtime),
        values_(runtime.device(), rows * cols),
        view_(values_.span(), rows, cols) {}

  [[nodiscard]] MatrixView<V> view() const { return view_; }

  void read(MatrixView<const V> host) {
    in_batches([&](std::int64_t first, MatrixView<V> device, std::span<V> batch) {
      for (std::int64_t j = 0; j < device.cols(); ++j) {
        std::copy_n(host.column(first + j).data(), host.rows(), &batch[j * host.rows()]);
      }
      upload(runtime_.device(), batch, device.flat(), runtime_.compute());
    });
  }

  void write(MatrixView<V> host) {
    in_batches([&](std::int64_t first, MatrixView<V> device, std::span<V> batch) {
      download(runtime_.device(), device.flat(), batch, runtime_.compute());
      for (std::int64_t j = 0; j < device.cols(); ++j) {
        std::copy_n(&batch[j * host.rows()], host.rows(), host.column(first + j).data());
      }
    });
  }

 private:
  // Each copy waits for the device, so it takes many columns.
  template <class Body>
  void in_batches(const Body& body) {
    if (view_.empty()) return;
    constexpr std::int64_t batch_values = 1 << 18;
    const std::int64_t width = std::min(view_.cols(), ceil_div(batch_values, view_.rows()));
    std::vector<V> room(width * view_.rows());
    for (std::int64_t first = 0; first < view_.cols(); first += width) {
      const MatrixView<V> device = view_.columns(first, std::min(width, view_.cols() - first));
      body(first, device, std::span(room).first(device.flat().size()));
    }
  }

  Runtime& runtime_;
  Buffer<V> values_;
  MatrixView<V> view_;
};

// Collective. cuBLAS takes its own memory first, and some is left for the lists of indices.
template <class V>
bool gpus_have_room(const Runtime& runtime, std::int64_t bytes) {
  agree(runtime.comm(),
        [&] { runtime.device().kernels<RealOf<V>>().library->prepare_gemm(runtime.compute()); });
  try {
    runtime.require_device_memory(1.125 * static_cast<double>(bytes), "a product");
    return true;
  } catch (const AgreedFailure&) {
    return false;
  }
}

// Collective. A limit other than 0 covers the copies of the operands too. A product that exceeds
// it, or the GPUs' free memory, is made in halves.
template <class V>
fox::Report multiply_through_gpu(Runtime& runtime, const fox::Multiplication<V>& product,
                                 std::int64_t limit_bytes) {
  const std::int64_t copies =
      (product.a.layout.largest() + product.b.layout.largest() + product.c.layout.largest()) *
      std::int64_t{sizeof(V)};
  const std::int64_t workspace =
      limit_bytes > 0 ? ceil_div(limit_bytes, 4)
                      : std::min(fox::default_workspace_bytes(runtime, product), 4 * copies);
  const std::array<Range, 3> all{{{0, product.rows()}, {0, product.cols()}, {0, product.depth()}}};
  const auto longest = std::max_element(all.begin(), all.end(),
                                        [](Range x, Range y) { return x.size() < y.size(); });
  const bool fits = (limit_bytes == 0 || copies + workspace <= limit_bytes) &&
                    gpus_have_room<V>(runtime, copies + workspace);
  fox::Report report;
  constexpr std::int64_t least_side = 16;
  if (!fits && longest->size() > least_side) {
    for (const int half : {0, 1}) {
      std::array<Range, 3> part = all;
      part[longest - all.begin()] = even_share(longest->size(), half, 2);
      report.include(
          multiply_through_gpu(runtime, product.sub(part[0], part[1], part[2]), limit_bytes), 0);
    }
    return report;
  }

  std::vector<DeviceCopy<V>> on_device;
  agree(runtime.comm(), [&] {
    on_device.reserve(3);
    for (const MatrixView<const V> host :
         {product.a.local, product.b.local, MatrixView<const V>(product.c.local)}) {
      on_device.emplace_back(runtime, host.rows(), host.cols());
    }
    on_device[0].read(product.a.local);
    on_device[1].read(product.b.local);
    if (product.beta != V{0}) on_device[2].read(product.c.local);
  });
  fox::Multiplication<V> there = product;
  there.a.local = on_device[0].view();
  there.b.local = on_device[1].view();
  there.c.local = on_device[2].view();
  report.include(fox::multiply(runtime, there, workspace), copies);
  on_device[2].write(product.c.local);
  return report;
}

}  // namespace foxgrid::detail::pblas
