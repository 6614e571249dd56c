#include "sparse/ordered_sums.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace foxgrid::detail {

// A vector that every target has.
using TwoValues [[gnu::vector_size(16)]] = double;

void OrderedSums::add(std::span<const std::uint32_t> terms) {
  if (terms.size() > most_terms_side_by_side) {
    long_sums_.push_back({size_++, {terms.begin(), terms.end()}});
    return;
  }
  OpenGroup& group = open_[terms.size()];
  group.sums.push_back(size_++);
  group.terms.insert(group.terms.end(), terms.begin(), terms.end());
  if (group.sums.size() == lanes) close(terms.size());
}

void OrderedSums::finish() {
  for (std::size_t terms = 0; terms < open_.size(); ++terms) {
    if (!open_[terms].sums.empty()) close(terms);
  }
}

// Spare lanes repeat the sums of others.
void OrderedSums::close(std::size_t terms) {
  OpenGroup& open = open_[terms];
  const std::size_t filled = open.sums.size();
  Group& group = groups_.emplace_back(Group{terms});
  const std::size_t first = terms_.size();
  terms_.resize(first + terms * lanes);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::size_t source = std::min(lane, filled - 1);
    group.sums[lane] = open.sums[source];
    for (std::size_t t = 0; t < terms; ++t)
      terms_[first + t * lanes + lane] = open.terms[source * terms + t];
  }
  open.sums.clear();
  open.terms.clear();
}

template <class T>
void OrderedSums::evaluate(std::span<const T> terms, std::span<T> sums) const {
  using Lanes = std::array<TwoValues, lanes / 2>;
  std::array<Lanes, most_terms_side_by_side> sorted;
  const std::uint32_t* next = terms_.data();
  for (const Group& group : groups_) {
    // An insertion sort, in which each new term passes all the earlier ones.
    for (std::size_t t = 0; t < group.terms; ++t, next += lanes) {
      Lanes rising;
      for (std::size_t i = 0; i < rising.size(); ++i)
        rising[i] = TwoValues{terms[next[2 * i]], terms[next[2 * i + 1]]};
      for (std::size_t earlier = 0; earlier < t; ++earlier) {
        for (std::size_t i = 0; i < rising.size(); ++i) {
          const TwoValues held = sorted[earlier][i];
          sorted[earlier][i] = held < rising[i] ? held : rising[i];
          rising[i] = held > rising[i] ? held : rising[i];
        }
      }
      sorted[t] = rising;
    }
    Lanes total{};
    for (std::size_t t = 0; t < group.terms; ++t) {
      for (std::size_t i = 0; i < total.size(); ++i) total[i] += sorted[t][i];
    }
    for (std::size_t lane = 0; lane < lanes; ++lane)
      sums[group.sums[lane]] = static_cast<T>(total[lane / 2][lane % 2]);
  }

  std::vector<double> values;
  for (const LongSum& one : long_sums_) {
    values.clear();
    for (const std::uint32_t term : one.terms) values.push_back(terms[term]);
    std::sort(values.begin(), values.end());
    sums[one.sum] = static_cast<T>(std::accumulate(values.begin(), values.end(), 0.0));
  }
}

template void OrderedSums::evaluate(std::span<const float>, std::span<float>) const;
template void OrderedSums::evaluate(std::span<const double>, std::span<double>) const;

}  // namespace foxgrid::detail
