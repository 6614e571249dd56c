#include "mpi/ranking.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "mpi/delivery.hpp"

namespace foxgrid::detail {
namespace {

struct SentKey {
  SortKey key;
  int rank;
  std::int32_t index;
};

struct SentPlace {
  std::int64_t place;
  int rank;
  std::int32_t index;
};

// Collective. Keys that cut all into about equal parts, one for each rank.
std::vector<SortKey> splitters(const Communicator& comm, const std::vector<SortKey>& keys) {
  struct Sample {
    SortKey key;
    std::int64_t weight;
  };
  constexpr int per_rank = 32;
  std::array<Sample, per_rank> own{};
  for (int s = 0; s < per_rank && !keys.empty(); ++s) {
    own[s] = {keys[hash_pair(comm.rank(), s) % keys.size()], std::ssize(keys)};
  }
  std::vector<Sample> samples;
  std::int64_t total = 0;
  for (const auto& of_rank : comm.allgather(own)) {
    samples.insert(samples.end(), of_rank.begin(), of_rank.end());
    total += per_rank * of_rank[0].weight;
  }
  std::sort(samples.begin(), samples.end(), [](auto& a, auto& b) { return a.key < b.key; });
  std::vector<SortKey> cuts;
  std::int64_t seen = 0;
  for (const Sample& sample : samples) {
    seen += sample.weight;
    const auto part = std::ssize(cuts) + 1;
    if (part < comm.size() && seen > total / comm.size() * part) cuts.push_back(sample.key);
  }
  return cuts;
}

}  // namespace

Extremes extremes(const Communicator& comm, const std::vector<double>& values) {
  Extremes own{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  for (const double value : values)
    own = {std::min(own.lowest, value), std::max(own.highest, value)};
  return {comm.reduced(own.lowest, MPI_MIN), comm.reduced(own.highest, MPI_MAX)};
}

// A sample sort, which sends back places instead of keeping the keys.
std::vector<std::int64_t> places_in_order(const Communicator& comm,
                                          const std::vector<SortKey>& keys) {
  const std::vector<SortKey> cuts =
      comm.size() > 1 ? splitters(comm, keys) : std::vector<SortKey>{};
  std::vector<SentKey> sent;
  agree(comm, [&] {
    for (const SortKey& key : keys)
      sent.push_back({key, comm.rank(), static_cast<std::int32_t>(sent.size())});
  });
  sent = deliver(comm, sent, [&](const SentKey& item) {
           return static_cast<int>(std::upper_bound(cuts.begin(), cuts.end(), item.key) -
                                   cuts.begin());
         }).items;
  std::sort(sent.begin(), sent.end(), [](auto& a, auto& b) { return a.key < b.key; });

  std::int64_t next = comm.sum_before(std::ssize(sent));
  std::vector<SentPlace> answers;
  std::vector<std::int64_t> places;
  agree(comm, [&] {
    for (const SentKey& item : sent) answers.push_back({next++, item.rank, item.index});
    places.resize(keys.size());
  });
  for (const SentPlace& answer :
       deliver(comm, answers, [](const SentPlace& to) { return to.rank; }).items) {
    places[answer.index] = answer.place;
  }
  return places;
}

std::vector<std::int64_t> places_by_bucket(const Communicator& comm,
                                           std::span<const std::int32_t> buckets,
                                           std::int32_t bucket_count) {
  std::vector<std::int64_t> through;  // the counts of this rank, and then of the lower ones too
  std::vector<std::int64_t> arrived;
  std::vector<std::int64_t> next;
  std::vector<std::int64_t> places;
  agree(comm, [&] {
    through.resize(bucket_count);
    for (const std::int32_t bucket : buckets) ++through[bucket];
    arrived = next = through;
    resize_large(places, buckets.size());
  });
  comm.reduce(std::span(next), MPI_SUM);
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  for (int distance = 1; distance < comm.size(); distance *= 2) {
    const Outgoing up{comm.rank() + distance, std::as_bytes(std::span(through))};
    const Incoming below{comm.rank() - distance, std::as_writable_bytes(std::span(arrived))};
    comm.exchange({&up, up.peer < comm.size() ? 1U : 0U}, {&below, below.peer >= 0 ? 1U : 0U});
    for (std::int32_t bucket = 0; below.peer >= 0 && bucket < bucket_count; ++bucket) {
      through[bucket] += arrived[bucket];
      next[bucket] += arrived[bucket];
    }
  }
  for (std::size_t i = 0; i < buckets.size(); ++i) places[i] = next[buckets[i]]++;
  return places;
}

std::vector<std::int64_t> places_of_sorted(const Communicator& comm,
                                           const std::vector<SortKey>& keys) {
  constexpr std::int64_t most_gathered = 1 << 15;
  const std::int64_t longest = comm.reduced<std::int64_t>(std::ssize(keys), MPI_MAX);
  if (comm.size() > 1 && longest * comm.size() > most_gathered) return places_in_order(comm, keys);
  std::vector<SortKey> padded = keys;
  padded.resize(longest, {UINT64_MAX, UINT64_MAX});
  const std::vector<std::byte> bytes = comm.allgather(std::as_bytes(std::span(padded)));
  std::vector<std::int64_t> places(keys.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::copy_n(bytes.begin() + rank * longest * std::int64_t{sizeof(SortKey)},
                longest * sizeof(SortKey), std::as_writable_bytes(std::span(padded)).begin());
    for (std::int64_t own = 0, below = 0; own < std::ssize(keys); ++own) {
      while (below < longest && padded[below] < keys[own]) ++below;
      places[own] += below;
    }
  }
  return places;
}

}  // namespace foxgrid::detail
