// What a product holds besides its operands: one allocation for its buffers and messages, and the
// index lists of its tiles.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dense/redistributor.hpp"

namespace foxgrid::detail::fox {

// Readies the kernel that a product will use, which may allocate, load a library and fail.
template <class T>
void prepare_local_gemm(Runtime& runtime, bool same_bits) {
  const Kernels<T>& kernels = runtime.device().kernels<T>();
  if (same_bits) return kernels.dense->prepare_gemm(runtime.compute());
  kernels.library->prepare_gemm(runtime.compute());
}

template <class T>
class Workspace {
 public:
  // `entries` in all, with two messages of `message_entries` among them. If there is a `scratch`,
  // they lie there, and it is enlarged as needed.
  Workspace(Runtime& runtime, std::int64_t entries, std::int64_t message_entries,
            int reals_per_entry, Buffer<std::byte>* scratch)
      : reals_per_entry_(reals_per_entry),
        free_(reserve(scratch != nullptr ? *scratch : own_scratch_, runtime.device(),
                      entries * reals_per_entry)),
        redistributor_{runtime, lists_, take(message_entries), take(message_entries)} {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // The next buffer.
  DeviceSpan<T> take(std::int64_t entries) {
    const DeviceSpan<T> taken = free_.subspan(0, entries * reals_per_entry_);
    free_ = free_.subspan(taken.size(), free_.size() - taken.size());
    return taken;
  }
  // To be filled and uploaded before anything moves.
  [[nodiscard]] IndexLists& lists() { return lists_; }
  [[nodiscard]] Redistributor<T>& redistributor() { return redistributor_; }

 private:
  static DeviceSpan<T> reserve(Buffer<std::byte>& scratch, Device& device, std::int64_t values) {
    if (const std::int64_t bytes = values * std::int64_t{sizeof(T)}; scratch.size() < bytes) {
      scratch = {};  // first, so that the two are never held together
      scratch = Buffer<std::byte>(device, bytes);
    }
    return {reinterpret_cast<T*>(scratch.span().data()), values};
  }

  int reals_per_entry_;
  Buffer<std::byte> own_scratch_;
  DeviceSpan<T> free_;
  IndexLists lists_;
  Redistributor<T> redistributor_;
};

}  // namespace foxgrid::detail::fox
