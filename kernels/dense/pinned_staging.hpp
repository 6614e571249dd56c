// Copies between a matrix in ordinary host memory and one on a GPU. The host copies each value
// once, to or from one of two pinned pieces, while the GPU moves the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/base/views.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail {

class GpuDevice;

class PinnedStaging {
 public:
  // Borrows the GPU and its stream. Pinning is slow, so it waits for the first copy and is kept.
  PinnedStaging(GpuDevice& gpu, Stream& on, std::int64_t piece_bytes = std::int64_t{1} << 20)
      : gpu_(gpu), on_(on), piece_bytes_(piece_bytes) {}

  // On the device the columns have no gaps between them. Both return when the copy is complete.
  template <class V>
  void upload(MatrixView<const V> host, DeviceSpan<V> device) {
    upload_bytes(as_bytes<const std::byte>(host), reinterpret_cast<std::byte*>(device.data()));
  }
  template <class V>
  void download(DeviceSpan<V> device, MatrixView<V> host) {
    download_bytes(reinterpret_cast<const std::byte*>(device.data()), as_bytes<std::byte>(host));
  }

 private:
  template <class Byte, class V>
  static MatrixView<Byte> as_bytes(MatrixView<V> matrix) {
    constexpr std::int64_t size = sizeof(V);
    return {reinterpret_cast<Byte*>(matrix.data()), matrix.rows() * size, matrix.cols(),
            matrix.stride() * size};
  }

  void upload_bytes(MatrixView<const std::byte> host, std::byte* device);
  void download_bytes(const std::byte* device, MatrixView<std::byte> host);
  // The room for the bytes from `first` on, of `total`.
  std::span<std::byte> piece_at(std::int64_t first, std::int64_t total);

  GpuDevice& gpu_;
  Stream& on_;
  std::int64_t piece_bytes_;
  std::shared_ptr<std::byte> pinned_;
};

}  // namespace foxgrid::detail
