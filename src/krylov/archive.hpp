#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace foxgrid::detail {

// A checkpoint's scalars, a 64-bit word each. One list of calls both writes and reads them, and its
// order is part of the file's format.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::vector<std::uint64_t> to_read) : words_(std::move(to_read)), reads_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (pass(values), ...);
  }
  [[nodiscard]] const std::vector<std::uint64_t>& words() const { return words_; }
  // Whether the words have run out, as those of an older version do.
  [[nodiscard]] bool is_exhausted() const { return reads_ && next_ == words_.size(); }

 private:
  template <class Value>
  void pass(Value& value) {
    using Wide = std::conditional_t<std::is_floating_point_v<Value>, double, std::int64_t>;
    if (reads_) {
      value = static_cast<Value>(std::bit_cast<Wide>(words_.at(next_++)));
    } else {
      words_.push_back(std::bit_cast<std::uint64_t>(static_cast<Wide>(value)));
    }
  }

  void pass(std::vector<double>& values) {
    std::size_t count = values.size();
    pass(count);
    values.resize(count);
    for (double& value : values) pass(value);
  }

  std::vector<std::uint64_t> words_;
  std::size_t next_ = 0;
  bool reads_ = false;
};

}  // namespace foxgrid::detail
