// Scan and reduce on a GPU. A call only queues kernels: it neither waits nor allocates.
#pragma once

#include <cstdint>

#include "kernels/cuda/scan_tile.cuh"
#include "kernels/primitives/scan_kernel.hpp"

namespace foxgrid::detail::cuda {

template <class Item, class Value, class Op>
class Scan final : public TypedScanKernel<Item, Value, Op> {
  using Job = ScanJob<Item, Value, Op>;

 public:
  using Shape = typename Job::Shape;

  Scan(Device& /*device*/, const Value& initial, const Op& op)
      : TypedScanKernel<Item, Value, Op>(initial, op) {}

  [[nodiscard]] std::int64_t scratch_bytes(std::int32_t count) const override {
    return Job::Scratch::bytes(Shape::tiles(count));
  }

  void reduce(const ScanPiece& piece, Stream& on) override {
    set_up(piece, on);
    run(ScanPass::reduce, piece, on);
  }

  void scan(const ScanPiece& piece, Stream& on) override {
    set_up(piece, on);
    if (piece.two_sweeps) run(ScanPass::up, piece, on);
    run(piece.two_sweeps ? ScanPass::down : ScanPass::single, piece, on);
  }

 private:
  static void set_up(const ScanPiece& piece, Stream& on) {
    set_up_board<ScanStart<Value>, Value>(piece.scratch,
                                          static_cast<const ScanCarry<Value>*>(piece.carry),
                                          Shape::tiles(piece.count), on);
  }

  void run(ScanPass pass, const ScanPiece& piece, Stream& on) const {
    const Job job{.input = static_cast<const Item*>(piece.input),
                  .output = static_cast<Value*>(piece.output),
                  .carry = static_cast<ScanCarry<Value>*>(piece.carry),
                  .board = static_cast<typename Job::Scratch*>(piece.scratch),
                  .count = piece.count,
                  .pass = pass,
                  .exclusive = piece.exclusive,
                  .op = this->op()};
    launch(run_tiles<Job>, Shape::tiles(piece.count), Shape::threads, on, job);
  }
};

}  // namespace foxgrid::detail::cuda
