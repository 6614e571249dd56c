// Fox's algorithm. At each step a panel of A is broadcast along the process rows, every rank
// multiplies, and the panel of B shifts up one process row, in a circle.
//
// Step t lives in slot t % 2. Transfers run one step ahead of the multiplies, on their own
// stream, and refill a slot only after its multiply. The caller's A and B never change.
#include <array>
#include <memory>

#include "dense/fox_panels.hpp"

namespace foxgrid::detail::fox {
namespace {

template <class T>
struct Slot {
  DeviceSpan<T> a_room;
  DeviceSpan<T> b_room;
  MatrixView<T> a;  // in the room, or in the operand itself, which is then only read
  MatrixView<T> b;
  std::unique_ptr<Event> ready;
  std::unique_ptr<Event> consumed;
};

template <class T>
class Fox {
 public:
  Fox(Runtime& runtime, const ProcessGrid& grid, const Job<T>& job)
      : runtime_(runtime),
        grid_(grid),
        job_(job),
        mover_(runtime, job.plan.workspace() * job.lanes, job.plan.message_room() * job.lanes,
               job.scratch),
        panels_(grid, runtime.comm().rank(), job, mover_) {
    mover_.lists().upload(runtime.device(), runtime.compute());
    for (Slot<T>& slot : slots_) {
      slot.a_room = mover_.take(job.plan.a_room() * job.lanes);
      slot.b_room = mover_.take(job.plan.b_room() * job.lanes);
      slot.ready = runtime.device().make_event();
      slot.consumed = runtime.device().make_event();
      runtime.compute().record(*slot.consumed);  // transfers wait for the operands
    }
  }

  void multiply() {
    Stream& compute = runtime_.compute();
    const std::int64_t steps = panels_.steps();
    post(0);
    for (std::int64_t t = 0; t < steps; ++t) {
      if (t + 1 < steps) post(t + 1);
      const FoxStep step = panels_.step_at(t);
      const Update update = step.starts_tile() ? Update::scale_by_beta : Update::keep;
      Slot<T>& now = slots_[t % 2];
      compute.wait(*now.ready);
      job_.multiply(now.a, now.b, update, panels_.c_tile(step));
      compute.record(*now.consumed);
      if (job_.monitor) job_.monitor(static_cast<double>(t + 1) / static_cast<double>(steps));
    }
    compute.synchronize();
  }

 private:
  void post(std::int64_t t) {
    Stream& transfer = runtime_.transfer();
    const FoxStep step = panels_.step_at(t);
    Slot<T>& next = slots_[t % 2];
    transfer.wait(*next.consumed);
    next.a = panels_.place_a(step, next.a_room, transfer);
    next.b = panels_.place_b(step, next.b_room, transfer);
    runtime_.network().together(transfer, [&] {
      panels_.broadcast_a(step, next.a, transfer);
      panels_.broadcast_b(next.b, transfer);
      if (step.stage == 0) return;
      const std::array up{Send{grid_.up(), readable_bytes(slots_[(t - 1) % 2].b.flat())}};
      const std::array from_below{Receive{grid_.down(), writable_bytes(next.b.flat())}};
      grid_.along_column().exchange(up, from_below, transfer);
    });
    transfer.record(*next.ready);
  }

  Runtime& runtime_;
  const ProcessGrid& grid_;
  const Job<T>& job_;
  Mover<T> mover_;
  Panels<T> panels_;
  std::array<Slot<T>, 2> slots_;
};

}  // namespace

template <class T>
void run_fox(Runtime& runtime, const Job<T>& job) {
  const ProcessGrid& grid = runtime.grid(job.plan.m.parts());
  std::unique_ptr<Fox<T>> fox;
  agree(runtime.comm(), [&] { fox = std::make_unique<Fox<T>>(runtime, grid, job); });
  fox->multiply();
}

template void run_fox(Runtime&, const Job<float>&);
template void run_fox(Runtime&, const Job<double>&);

}  // namespace foxgrid::detail::fox
