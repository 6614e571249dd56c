#include "mpi/ranking.hpp"

#include <algorithm>
#include <array>
#include <limits>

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

}  // namespace foxgrid::detail
