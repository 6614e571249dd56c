// Fox's algorithm. At each step a panel of A is broadcast along the process rows, every rank
// multiplies, and the panel of B shifts up one process row, in a circle. With layers, each copy of
// the grid does so for its part of k, and their results are added to C. A product in ascending k
// cannot let the process rows start at different slabs, so there B is broadcast too.
//
// Step t lives in slot t % 2. Transfers run one step ahead of the multiplies, on their own
// stream, and refill a slot only after its multiply. The caller's A and B never change.
#include <array>
#include <memory>

#include "dense/fox_panels.hpp"
#include "dense/fox_results.hpp"

namespace foxgrid::detail::fox {
namespace {

template <class T>
struct Slot {
  DeviceSpan<T> a_buffer;
  DeviceSpan<T> b_buffer;
  MatrixView<T> a;
  MatrixView<T> b;
  std::unique_ptr<Event> ready;
  std::unique_ptr<Event> consumed;
};

template <class T>
class Fox {
 public:
  Fox(Runtime& runtime, const ProcessGrid& grid, const PlannedProduct<T>& product)
      : network_(runtime.network()),
        among_all_(runtime.transport()),
        compute_(runtime.compute()),
        transfer_(runtime.transfer()),
        product_(product),
        schedule_(product.plan),
        workspace_(runtime, product.plan.workspace(), product.plan.message_buffer(),
                   product.reals_per_entry, product.scratch),
        a_(Factor::a, product, workspace_, grid.along_row(), among_all_),
        b_(Factor::b, product, workspace_, grid.along_column(), among_all_),
        c_(product, workspace_) {
    workspace_.lists().upload(runtime.device(), compute_);
    for (Slot<T>& slot : slots_) {
      slot.a_buffer = workspace_.take(product.plan.a_buffer());
      slot.b_buffer = workspace_.take(product.plan.b_buffer());
      slot.ready = runtime.device().make_event();
      slot.consumed = runtime.device().make_event();
      compute_.record(*slot.consumed);  // transfers wait for the operands
    }
  }

  void multiply() {
    const std::int64_t steps = schedule_.steps();
    post(0);
    c_.start();
    for (std::int64_t t = 0; t < steps; ++t) {
      if (t + 1 < steps) post(t + 1);
      const Step step = schedule_[t];
      const Slot<T>& now = slots_[t % 2];
      compute_.wait(*now.ready);
      product_.gemm(now.a, now.b, c_.beta(step), c_.tile(step));
      if (c_.is_to_be_added(step)) {
        compute_.wait(*slots_[(t + 1) % 2].ready);  // the sum needs the buffers for messages
        c_.add(step, compute_);
      }
      compute_.record(*now.consumed);
      product_.report_progress(t + 1, steps);
    }
    compute_.synchronize();
  }

 private:
  void post(std::int64_t t) {
    const Step step = schedule_[t];
    const Slot<T>& previous = slots_[(t + 1) % 2];
    Slot<T>& next = slots_[t % 2];
    transfer_.wait(*next.consumed);
    next.a = a_.pack(step, next.a_buffer, transfer_);
    const bool shifts = step.stage > 0 && !product_.plan.is_ascending;
    next.b = shifts ? b_.unfilled(step, next.b_buffer) : b_.pack(step, next.b_buffer, transfer_);
    network_.together(transfer_, [&] {
      a_.broadcast(step, next.a, transfer_);
      if (shifts) {
        shift_up(previous.b, next.b);
      } else {
        b_.broadcast(step, next.b, transfer_);
      }
    });
    transfer_.record(*next.ready);
  }

  // An idle rank's panels are empty, so it sends nothing.
  void shift_up(MatrixView<T> leaving, MatrixView<T> arriving) {
    const Axis& rows = product_.plan.m;
    const auto rank_in_row = [&](int row) {
      return product_.shape.rank + (row % rows.parts - rows.own) * rows.rank_stride;
    };
    const std::array up{
        Send{rank_in_row(rows.own + rows.parts - 1), readable_bytes(leaving.flat())}};
    const std::array from_below{
        Receive{rank_in_row(rows.own + 1), writable_bytes(arriving.flat())}};
    among_all_.exchange(up, from_below, transfer_);
  }

  Network& network_;
  Transport& among_all_;
  Stream& compute_;
  Stream& transfer_;
  const PlannedProduct<T>& product_;
  Schedule schedule_;
  Workspace<T> workspace_;
  Panels<T> a_;
  Panels<T> b_;
  Results<T> c_;
  std::array<Slot<T>, 2> slots_;
};

}  // namespace

template <class T>
void run_fox(Runtime& runtime, const PlannedProduct<T>& product) {
  const ProcessGrid& grid = runtime.grid(product.shape.c.rows.parts);
  std::unique_ptr<Fox<T>> fox;
  agree(runtime.comm(), [&] {
    fox = std::make_unique<Fox<T>>(runtime, grid, product);
    prepare_local_gemm<T>(runtime, product.shape.same_bits);
  });
  fox->multiply();
}

template void run_fox(Runtime&, const PlannedProduct<float>&);
template void run_fox(Runtime&, const PlannedProduct<double>&);

}  // namespace foxgrid::detail::fox
