#include "kernels/dense/pinned_staging.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cuda/cuda_device.hpp"

namespace foxgrid::detail {
namespace {

// The piece stands for the matrix's bytes from `first` on, counted without the gaps. Calls
// body(address in the matrix, address in the piece, bytes) for its part of each column.
template <class Byte, class Body>
void each_column_part(MatrixView<Byte> matrix, std::int64_t first, std::span<std::byte> piece,
                      const Body& body) {
  for (std::int64_t done = 0; done < std::ssize(piece);) {
    const std::int64_t row = (first + done) % matrix.rows();
    const std::int64_t bytes = std::min(matrix.rows() - row, std::ssize(piece) - done);
    body(matrix.column((first + done) / matrix.rows()).data() + row, piece.data() + done, bytes);
    done += bytes;
  }
}

}  // namespace

std::span<std::byte> PinnedStaging::piece_at(std::int64_t first, std::int64_t total) {
  if (!pinned_) pinned_ = gpu_.allocate_pinned(2 * piece_bytes_);
  return {pinned_.get() + first / piece_bytes_ % 2 * piece_bytes_,
          static_cast<std::size_t>(std::min(piece_bytes_, total - first))};
}

void PinnedStaging::upload_bytes(MatrixView<const std::byte> host, std::byte* device) {
  const std::int64_t total = host.rows() * host.cols();
  for (std::int64_t first = 0; first < total; first += piece_bytes_) {
    const std::span<std::byte> piece = piece_at(first, total);
    each_column_part(host, first, piece,
                     [](const std::byte* column, std::byte* pinned, std::int64_t bytes) {
                       std::memcpy(pinned, column, bytes);
                     });
    on_.synchronize();  // the other piece is filled next
    gpu_.copy_pinned(piece.data(), device + first, std::ssize(piece), on_);
  }
  on_.synchronize();
}

void PinnedStaging::download_bytes(const std::byte* device, MatrixView<std::byte> host) {
  const std::int64_t total = host.rows() * host.cols();
  const auto fetch = [&](std::int64_t first) {
    if (first >= total) return;
    const std::span<std::byte> piece = piece_at(first, total);
    gpu_.copy_pinned(device + first, piece.data(), std::ssize(piece), on_);
  };
  fetch(0);
  for (std::int64_t first = 0; first < total; first += piece_bytes_) {
    on_.synchronize();
    fetch(first + piece_bytes_);
    each_column_part(host, first, piece_at(first, total),
                     [](std::byte* column, const std::byte* pinned, std::int64_t bytes) {
                       std::memcpy(column, pinned, bytes);
                     });
  }
}

}  // namespace foxgrid::detail
