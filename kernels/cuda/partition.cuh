// Select and partition on a GPU, in one pass. A call only queues kernels: it neither waits nor
// allocates.
#pragma once

#include <cstdint>

#include "kernels/cuda/partition_tile.cuh"
#include "kernels/primitives/partition_kernel.hpp"

namespace foxgrid::detail::cuda {

template <class Item, class Rule>
class Partition final : public PartitionKernel {
  using Job = PartitionJob<Item, Rule>;

 public:
  using Shape = typename Job::Shape;

  Partition(Device& /*device*/, const Rule& rule) : rule_(rule) {}

  [[nodiscard]] PartitionTraits traits() const override { return traits_of<Item, Rule>; }

  [[nodiscard]] std::int64_t scratch_bytes(std::int32_t count) const override {
    return Job::Scratch::bytes(Shape::tiles(count));
  }

  void partition(const PartitionPiece& piece, Stream& on) override {
    const int tiles = Shape::tiles(piece.count);
    set_up_board<typename Job::Start, typename Job::Counts>(piece.scratch, piece.carry, tiles, on);
    const auto output = [&](int group) { return static_cast<Item*>(piece.outputs[group]); };
    const Job job{.input = static_cast<const Item*>(piece.input),
                  .flags = piece.flags,
                  .outputs = {output(0), output(1), output(2)},
                  .carry = piece.carry,
                  .board = static_cast<typename Job::Scratch*>(piece.scratch),
                  .count = piece.count,
                  .rule = rule_};
    launch(run_tiles<Job>, tiles, Shape::threads, on, job);
  }

 private:
  Rule rule_;
};

}  // namespace foxgrid::detail::cuda
