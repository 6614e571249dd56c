#include "primitives/groups.hpp"

#include <algorithm>
#include <numeric>

#include "mpi/row_partition.hpp"
#include "primitives/partition_stream.hpp"

namespace foxgrid::detail {
namespace {

RowPartition even_partition(std::int64_t count, int ranks) {
  std::vector<std::int64_t> starts(ranks + 1, count);
  for (int rank = 0; rank < ranks; ++rank) starts[rank] = even_share(count, rank, ranks).first;
  return RowPartition(std::move(starts));
}

// How `whole` splits the items in `window`.
RowPartition part_of(const RowPartition& whole, Range window, int ranks) {
  std::vector<std::int64_t> starts(ranks + 1, window.size());
  for (int rank = 0; rank < ranks; ++rank) {
    starts[rank] = std::clamp(whole.of(rank).first, window.first, window.last) - window.first;
  }
  return RowPartition(std::move(starts));
}

class Grouping {
 public:
  Grouping(const Site& site, PartitionKernel& kernel, const GroupRequest& request)
      : site_(site),
        comm_(site.comm),
        kernel_(kernel),
        request_(request),
        kept_(kernel.traits().kept),
        item_bytes_(kernel.traits().item_bytes),
        joined_(request.output_count < kept_) {}

  GroupResult run() {
    const bool moves = comm_.size() > 1 && (request_.rebalance || joined_);
    const auto is_short = [&](const auto& output) {
      return output.span.size() < request_.input.span.size();
    };
    const auto* outputs = request_.outputs.data();
    if (!moves && !joined_ && !comm_.any(std::any_of(outputs, outputs + kept_, is_short))) {
      // Anything fits, so one pass will do.
      result_.local = result_.total =
          pass({outputs[0].span.data(), outputs[1].span.data(), outputs[2].span.data()});
      comm_.reduce(std::span<std::int64_t>(result_.total), MPI_SUM);
      return result_;
    }
    plan(pass({}));
    if (moves) {
      group_and_move();
    } else {
      pass({targets_[0].data(), targets_[1].data(), targets_[2].data()});
    }
    return result_;
  }

 private:
  // An output with no room is null, which would ask the kernel for a count.
  GroupCounts pass(GroupOutputs outputs) {
    const auto real = std::max_element(outputs.begin(), outputs.end(), std::less());
    std::replace(outputs.begin(), outputs.begin() + kept_, static_cast<void*>(nullptr),
                 static_cast<void*>(*real));
    const auto* flags = reinterpret_cast<const std::uint8_t*>(request_.flags.span.data());
    return PartitionStream(site_, kernel_).next(request_.input.span, flags, outputs);
  }

  // Settles who has each group, who gets it, and where in the outputs.
  void plan(const GroupCounts& counts) {
    RowPartition whole = RowPartition::gather(comm_, request_.input.span.size() / item_bytes_);
    if (request_.rebalance) whole = even_partition(whole.total(), comm_.size());
    std::int64_t first = 0;
    for (int g = 0; g < kept_; ++g) {
      from_[g] = RowPartition::gather(comm_, counts[g]);
      const std::int64_t total = result_.total[g] = from_[g].total();
      if (joined_) {
        to_[g] = part_of(whole, {first, first + total}, comm_.size());
      } else {
        to_[g] = request_.rebalance ? even_partition(total, comm_.size()) : from_[g];
      }
      result_.local[g] = to_[g].of(comm_.rank()).size();
      first += total;
    }
    agree(comm_, [&] {
      for (int g = 0; g < kept_; ++g) {
        const DeviceSpan<std::byte> output = request_.outputs[joined_ ? 0 : g].span;
        const auto sum_to = [&](int end) {
          return std::accumulate(&result_.local[0], &result_.local[0] + end, std::int64_t{0});
        };
        const std::int64_t needed = joined_ ? sum_to(kept_) : result_.local[g];
        if (needed * item_bytes_ > output.size()) {
          throw bad_input("an output on rank {} has room for {} items, but gets {}", comm_.rank(),
                          output.size() / item_bytes_, needed);
        }
        targets_[g] =
            output.subspan(joined_ ? sum_to(g) * item_bytes_ : 0, result_.local[g] * item_bytes_);
      }
    });
  }

  void group_and_move() {
    std::array<Buffer<std::byte>, most_groups> groups;
    agree(comm_, [&] {
      for (int g = 0; g < kept_; ++g) {
        groups[g] = Buffer<std::byte>(site_.device, from_[g].of(comm_.rank()).size() * item_bytes_);
      }
    });
    pass({groups[0].span().data(), groups[1].span().data(), groups[2].span().data()});
    for (int g = 0; g < kept_; ++g) move(g, groups[g].span());
  }

  // A GPU's items travel through the host.
  void move(int g, DeviceSpan<std::byte> group) {
    std::span source(group.data(), group.size());
    std::span target(targets_[g].data(), targets_[g].size());
    std::vector<std::byte> outgoing;
    std::vector<std::byte> incoming;
    if (request_.input.on_gpu) {
      agree(comm_, [&] {
        source = outgoing = downloaded(site_.device, group, site_.on);
        incoming.resize(target.size());
        target = incoming;
      });
    }
    repartition_bytes(comm_, from_[g], source, to_[g], target, item_bytes_);
    if (request_.input.on_gpu) upload(site_.device, incoming, targets_[g], site_.on);
  }

  const Site& site_;
  const Communicator& comm_;
  PartitionKernel& kernel_;
  const GroupRequest& request_;
  int kept_;
  std::int64_t item_bytes_;
  bool joined_;  // the groups share one output
  std::array<RowPartition, most_groups> from_;
  std::array<RowPartition, most_groups> to_;
  std::array<DeviceSpan<std::byte>, most_groups> targets_;
  GroupResult result_;
};

}  // namespace

GroupResult make_groups(const Site& site, PartitionKernel& kernel, const GroupRequest& request) {
  return Grouping(site, kernel, request).run();
}

}  // namespace foxgrid::detail
