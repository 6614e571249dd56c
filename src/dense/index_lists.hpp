#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/buffer.hpp"

namespace foxgrid::detail {

// Choices of local rows or columns, gathered on the host and then uploaded at once.
class IndexLists {
 public:
  struct Handle {
    std::int64_t first = 0;  // the first index of a run, or else the place in the store
    std::int64_t count = 0;
    bool is_run = true;
  };

  Handle add(const std::vector<std::int32_t>& indices) {
    if (indices.empty()) return {};
    const auto gap = [](std::int32_t a, std::int32_t b) { return b != a + 1; };
    if (std::adjacent_find(indices.begin(), indices.end(), gap) == indices.end()) {
      return {indices.front(), std::ssize(indices), true};
    }
    const Handle handle{std::ssize(host_), std::ssize(indices), false};
    host_.insert(host_.end(), indices.begin(), indices.end());
    return handle;
  }

  void upload(Device& device, Stream& on) {
    store_ = uploaded(device, host_, on);
    host_ = {};
  }

  [[nodiscard]] Indices operator[](const Handle& handle) const {
    if (handle.is_run) return {handle.first, handle.count};
    return {0, handle.count, store_.span().subspan(handle.first, handle.count)};
  }

 private:
  std::vector<std::int32_t> host_;
  Buffer<std::int32_t> store_;
};

}  // namespace foxgrid::detail
