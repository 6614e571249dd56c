#include "io/matrices/labels.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "mpi/ranking.hpp"
#include "mpi/scatter.hpp"

namespace foxgrid::detail {
namespace {

struct IndexedLabel {
  std::int64_t label;
  std::int64_t index;
};

int keeper_of(std::int64_t label, const Communicator& comm) {
  return static_cast<int>(scramble(label) % comm.size());
}

// Sends each label to its keeper, with its index among those of all ranks.
std::vector<IndexedLabel> to_keepers(const Communicator& comm,
                                     std::span<const std::int64_t> labels) {
  std::int64_t index = comm.sum_before(std::ssize(labels));
  std::vector<IndexedLabel> indexed;
  agree(comm, [&] {
    for (const std::int64_t label : labels) indexed.push_back({label, index++});
  });
  return deliver(comm, indexed,
                 [&](const IndexedLabel& item) { return keeper_of(item.label, comm); })
      .items;
}

}  // namespace

void sort_without_repeats(std::vector<std::int64_t>& labels) {
  std::sort(labels.begin(), labels.end());
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
}

std::vector<std::int64_t> distinct_labels(const Communicator& comm,
                                          std::vector<std::int64_t> labels) {
  sort_without_repeats(labels);
  if (comm.size() == 1) return labels;
  labels = deliver(comm, labels, [&](std::int64_t label) { return keeper_of(label, comm); }).items;
  sort_without_repeats(labels);
  return labels;
}

std::vector<std::int64_t> sorted_labels(const Communicator& comm,
                                        const std::vector<std::int64_t>& labels) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  std::vector<SortKey> keys;
  agree(comm, [&] {
    for (const std::int64_t label : labels)
      keys.push_back({static_cast<std::uint64_t>(label) ^ sign, 0});
  });
  const std::int64_t total = comm.reduced(std::ssize(labels), MPI_SUM);
  const RowPartition shares =
      RowPartition::gather(comm, even_share(total, comm.rank(), comm.size()).size());
  return ScatterPlan(comm, shares, places_in_order(comm, keys)).backward<std::int64_t>(labels);
}

std::vector<std::int64_t> indices_of_labels(const Communicator& comm,
                                            std::span<const std::int64_t> labels,
                                            std::span<const std::int64_t> wanted) {
  const auto is_less = [](const IndexedLabel& a, const IndexedLabel& b) {
    return a.label < b.label;
  };
  std::vector<IndexedLabel> kept = to_keepers(comm, labels);
  std::sort(kept.begin(), kept.end(), is_less);
  const auto twin = std::adjacent_find(kept.begin(), kept.end(), std::not_fn(is_less));
  if (comm.any(twin != kept.end())) {
    const std::int64_t own =
        twin != kept.end() ? twin->label : std::numeric_limits<std::int64_t>::max();
    throw refusal("the label {} is given twice", comm.reduced(own, MPI_MIN));
  }

  std::vector<std::int64_t> askers;
  std::vector<std::int64_t> answers;
  const std::vector<IndexedLabel> questions = to_keepers(comm, wanted);
  agree(comm, [&] {
    for (const IndexedLabel& question : questions) {
      const auto found = std::lower_bound(kept.begin(), kept.end(), question, is_less);
      askers.push_back(question.index);
      answers.push_back(found != kept.end() && found->label == question.label ? found->index : -1);
    }
  });
  return ScatterPlan(comm, RowPartition::gather(comm, std::ssize(wanted)), askers)
      .backward<std::int64_t>(answers);
}

}  // namespace foxgrid::detail
