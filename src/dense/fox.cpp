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
      : grid_(grid),
        network_(runtime.network()),
        compute_(runtime.compute()),
        transfer_(runtime.transfer()),
        product_(product),
        schedule_(product.plan),
        workspace_(runtime, product.plan.workspace(), product.plan.message_buffer(),
                   product.reals_per_entry, product.scratch),
        a_(Factor::a, product, workspace_),
        b_(Factor::b, product, workspace_) {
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
    for (std::int64_t t = 0; t < steps; ++t) {
      if (t + 1 < steps) post(t + 1);
      const Step step = schedule_[t];
      const Slot<T>& now = slots_[t % 2];
      compute_.wait(*now.ready);
      product_.gemm(now.a, now.b, step.starts_tile() ? Beta::given : Beta::one, c_tile(step));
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
    next.b = step.stage == 0 ? b_.pack(step, next.b_buffer, transfer_)
                             : b_.unfilled(step, next.b_buffer);
    network_.together(transfer_, [&] {
      a_.broadcast(step, next.a, grid_.along_row(), transfer_);
      if (step.stage == 0) {
        b_.broadcast(step, next.b, grid_.along_column(), transfer_);
      } else {
        shift_up(previous.b, next.b);
      }
    });
    transfer_.record(*next.ready);
  }

  void shift_up(MatrixView<T> leaving, MatrixView<T> arriving) {
    const std::array up{Send{grid_.up(), readable_bytes(leaving.flat())}};
    const std::array from_below{Receive{grid_.down(), writable_bytes(arriving.flat())}};
    grid_.along_column().exchange(up, from_below, transfer_);
  }

  [[nodiscard]] MatrixView<T> c_tile(const Step& step) const {
    const Range rows = product_.plan.row_tiles().own_tile(step.row_tile);
    const Range cols = product_.plan.col_tiles().own_tile(step.col_tile);
    const int reals = product_.reals_per_entry;
    return submatrix(product_.c, {rows.first * reals, rows.last * reals}, cols);
  }

  const ProcessGrid& grid_;
  Network& network_;
  Stream& compute_;
  Stream& transfer_;
  const PlannedProduct<T>& product_;
  Schedule schedule_;
  Workspace<T> workspace_;
  Panels<T> a_;
  Panels<T> b_;
  std::array<Slot<T>, 2> slots_;
};

}  // namespace

template <class T>
void run_fox(Runtime& runtime, const PlannedProduct<T>& product) {
  const ProcessGrid& grid = runtime.grid(product.plan.m.parts);
  std::unique_ptr<Fox<T>> fox;
  agree(runtime.comm(), [&] { fox = std::make_unique<Fox<T>>(runtime, grid, product); });
  fox->multiply();
}

template void run_fox(Runtime&, const PlannedProduct<float>&);
template void run_fox(Runtime&, const PlannedProduct<double>&);

}  // namespace foxgrid::detail::fox
