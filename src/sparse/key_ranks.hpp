#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace foxgrid::detail {

// The places that the distinct keys of a row would have if they were sorted. A short row's are
// counted, which has no branch to mispredict.
class KeyRanks {
 public:
  // Room for the next row's keys.
  std::int32_t* keys(std::int64_t count) {
    count_ = count;
    if (std::ssize(keys_) < count + lanes) {
      keys_.resize(count + lanes);
      ranks_.resize(count + lanes);
    }
    return keys_.data();
  }

  const std::int32_t* ranks() {
    constexpr std::int64_t most_counted = 256;
    if (count_ > most_counted) return by_sorting();
    for (std::int64_t first = 0; first < count_; first += lanes) {
      Lanes own[lanes / 4];
      Lanes below[lanes / 4] = {};
      std::memcpy(own, &keys_[first], sizeof own);
      for (std::int64_t k = 0; k < count_; ++k) {
        for (int part = 0; part < lanes / 4; ++part) below[part] -= keys_[k] < own[part];
      }
      std::memcpy(&ranks_[first], below, sizeof below);
    }
    return ranks_.data();
  }

 private:
  static constexpr int lanes = 16;
  using Lanes [[gnu::vector_size(16)]] = std::int32_t;  // whose comparisons give -1 for true

  const std::int32_t* by_sorting() {
    std::vector<std::int32_t> order(count_);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](auto a, auto b) { return keys_[a] < keys_[b]; });
    for (std::int32_t place = 0; place < count_; ++place) ranks_[order[place]] = place;
    return ranks_.data();
  }

  std::int64_t count_ = 0;
  std::vector<std::int32_t> keys_;
  std::vector<std::int32_t> ranks_;
};

}  // namespace foxgrid::detail
