#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "kernels/base/integers.hpp"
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

  // The indices of some runs, none of which continues the one before, with each index standing
  // for `scale` consecutive ones.
  Handle add(const std::vector<Range>& runs, int scale) {
    if (runs.empty()) return {};
    if (runs.size() == 1) return {runs[0].first * scale, runs[0].size() * scale, true};
    const std::int64_t first = std::ssize(host_);
    for (const Range& run : runs) {
      const auto end = narrow<std::int32_t>(run.last * scale, "rows or columns on one rank");
      const auto count = static_cast<std::int32_t>(run.size() * scale);
      host_.resize(host_.size() + count);
      std::iota(host_.end() - count, host_.end(), end - count);
    }
    return {first, std::ssize(host_) - first, false};
  }

  void upload(Device& device, Stream& on) {
    if (!host_.empty()) store_ = uploaded(device, host_, on);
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
