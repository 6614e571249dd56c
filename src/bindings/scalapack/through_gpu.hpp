// A product of matrices in the host's memory, made on the GPUs.
#pragma once

#include <algorithm>
#include <array>

#include "dense/multiply.hpp"
#include "kernels/buffer.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "kernels/dense/pinned_staging.hpp"

namespace foxgrid::detail::pblas {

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
fox::Report multiply_through_gpu(Runtime& runtime, PinnedStaging& staging,
                                 const fox::Multiplication<V>& product, std::int64_t limit_bytes) {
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
      report.include(multiply_through_gpu(runtime, staging, product.sub(part[0], part[1], part[2]),
                                          limit_bytes),
                     0);
    }
    return report;
  }

  std::array<Buffer<V>, 3> memory;
  const auto on_device = [&](Buffer<V>& room, MatrixView<const V> host, bool is_read) {
    room = Buffer<V>(runtime.device(), host.rows() * host.cols());
    if (is_read) staging.upload(host, room.span());
    return MatrixView<V>(room.span(), host.rows(), host.cols());
  };
  fox::Multiplication<V> there = product;
  agree(runtime.comm(), [&] {
    there.a.local = on_device(memory[0], product.a.local, true);
    there.b.local = on_device(memory[1], product.b.local, true);
    there.c.local = on_device(memory[2], product.c.local, product.beta != V{0});
  });
  report.include(fox::multiply(runtime, there, workspace), copies);
  staging.download(memory[2].span(), product.c.local);
  return report;
}

}  // namespace foxgrid::detail::pblas
