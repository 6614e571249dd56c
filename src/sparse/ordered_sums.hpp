// Many short sums, each of which adds its terms in the order of their values. So a sum does not
// depend on who gave the terms, or when.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace foxgrid::detail {

// Planned once: which terms of a list make each sum.
class OrderedSums {
 public:
  // Plans the next sum.
  void add(std::span<const std::uint32_t> terms);
  // After the last.
  void finish();

  [[nodiscard]] std::int64_t size() const { return size_; }
  // Each is taken in double precision, and then rounded.
  template <class T>
  void evaluate(std::span<const T> terms, std::span<T> sums) const;

 private:
  // Sums with equally many terms are sorted side by side, with no branch on their values.
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t most_terms_side_by_side = 64;

  struct Group {
    std::size_t terms = 0;  // in each sum
    std::array<std::int64_t, lanes> sums = {};
  };
  // A group that is not full yet.
  struct OpenGroup {
    std::vector<std::int64_t> sums;
    std::vector<std::uint32_t> terms;  // sum after sum
  };
  struct LongSum {
    std::int64_t sum;
    std::vector<std::uint32_t> terms;
  };

  void close(std::size_t terms);

  std::int64_t size_ = 0;
  std::vector<Group> groups_;
  std::vector<std::uint32_t> terms_;  // group after group, a term of each lane at a time
  std::vector<LongSum> long_sums_;
  std::array<OpenGroup, most_terms_side_by_side + 1> open_;  // by their number of terms
};

}  // namespace foxgrid::detail
