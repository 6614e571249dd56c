// Fox's algorithm. At each step a panel of A is broadcast along the process rows, every rank
// multiplies, and the panel of B shifts up one process row, in a circle.
//
// Step t lives in slot t % 2. Transfers run one step ahead of the multiplies, on their own
// stream, and refill a slot only after its multiply. The caller's A and B never change.
#include "dense/fox.hpp"

#include <array>
#include <optional>

#include "dense/fox_plan.hpp"
#include "dense/redistribute.hpp"
#include "kernels/dense_kernels.hpp"
#include "kernels/library_kernels.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
struct Slot {
  Buffer<T> a_room;
  Buffer<T> b_room;
  MatrixView<T> a;  // in the room, or in the operand itself, which is then only read
  MatrixView<T> b;
  std::unique_ptr<Event> ready;
  std::unique_ptr<Event> consumed;
};

template <class T>
MatrixView<T> in_place(MatrixView<const T> view) {
  return {const_cast<T*>(view.data()), view.rows(), view.cols(), view.stride()};
}

// A's rows and B's columns must be laid out as C's are.
template <class T>
class Fox {
 public:
  Fox(Runtime& runtime, GridView<const T> a, GridView<const T> b, GridView<T> c,
      std::int64_t workspace_bytes)
      : runtime_(runtime),
        grid_(runtime.grid(c.layout.rows.parts)),
        dense_(*runtime.device().kernels<T>().dense),
        library_(*runtime.device().kernels<T>().library),
        a_(a.local),
        b_(b.local),
        c_(c.local) {
    agree(runtime.comm(), [&] {
      Device& device = runtime.device();
      library_.prepare_gemm(runtime.compute());
      const std::int64_t width = panel_width(c.layout, b.layout.rows, sizeof(T), workspace_bytes,
                                             !runtime.device_is_host());
      plan_ = FoxPlan(a.layout.cols, b.layout.rows, width);
      plan_.lists.upload(device, runtime.compute());
      bool packs_a = false;
      bool packs_b = false;
      for (const Panel& panel : plan_.steps) {
        packs_a = packs_a || !a_in_place(panel);
        packs_b = packs_b || !b_in_place(panel);
      }
      for (Slot<T>& slot : slots_) {
        slot.a_room = Buffer<T>(device, packs_a ? c_.rows() * width : 0);
        slot.b_room = Buffer<T>(device, packs_b ? width * c_.cols() : 0);
        slot.ready = device.make_event();
        slot.consumed = device.make_event();
        runtime.compute().record(*slot.consumed);  // transfers wait for the operands
      }
    });
  }

  void multiply(T alpha, T beta, const std::function<void(double)>& monitor) {
    Stream& compute = runtime_.compute();
    const std::int64_t steps = std::ssize(plan_.steps);
    post(0);
    for (std::int64_t t = 0; t < steps; ++t) {
      if (t + 1 < steps) post(t + 1);
      Slot<T>& now = slots_[t % 2];
      compute.wait(*now.ready);
      library_.gemm(alpha, now.a, now.b, t == 0 ? beta : T{1}, c_, compute);
      compute.record(*now.consumed);
      if (monitor) monitor(static_cast<double>(t + 1) / static_cast<double>(steps));
    }
    compute.synchronize();
  }

 private:
  void post(std::int64_t t) {
    Stream& transfer = runtime_.transfer();
    const Panel& panel = plan_.steps[t];
    const bool shifts = t % grid_.rows() > 0;
    Slot<T>& next = slots_[t % 2];
    transfer.wait(*next.consumed);
    place_a(panel, next, transfer);
    place_b(panel, next, shifts, transfer);
    runtime_.network().together(transfer, [&] {
      for (const Piece& piece : panel.a_pieces) {
        grid_.along_row().broadcast(writable_bytes(part(next.a, piece).flat()), piece.owner,
                                    transfer);
      }
      if (!shifts) return;
      const std::array up{Send{grid_.up(), readable_bytes(slots_[(t - 1) % 2].b.flat())}};
      const std::array from_below{Receive{grid_.down(), writable_bytes(next.b.flat())}};
      grid_.along_column().exchange(up, from_below, transfer);
    });
    transfer.record(*next.ready);
  }

  // Packs this rank's piece of A, unless it is the whole panel and already contiguous.
  void place_a(const Panel& panel, Slot<T>& slot, Stream& on) {
    if (a_in_place(panel)) {
      slot.a = in_place(a_.columns(panel.a_columns.first, panel.width));
      return;
    }
    slot.a = {slot.a_room.span(), c_.rows(), panel.width};
    for (const Piece& piece : panel.a_pieces) {
      if (piece.owner != grid_.col()) continue;
      dense_.gather(a_, {0, a_.rows()}, plan_.lists[panel.a_columns], part(slot.a, piece), on);
    }
  }

  void place_b(const Panel& panel, Slot<T>& slot, bool shifts, Stream& on) {
    if (b_in_place(panel)) {
      slot.b = in_place(b_.row_range(panel.b_rows.first, panel.width));
      return;
    }
    slot.b = {slot.b_room.span(), panel.width, c_.cols()};
    if (!shifts) dense_.gather(b_, plan_.lists[panel.b_rows], {0, b_.cols()}, slot.b, on);
  }

  [[nodiscard]] bool a_in_place(const Panel& panel) const {
    return panel.a_columns.is_run && panel.a_columns.count == panel.width &&
           a_.stride() == a_.rows();
  }
  [[nodiscard]] bool b_in_place(const Panel& panel) const {
    return panel.b_rows.is_run && grid_.rows() == 1;
  }
  static MatrixView<T> part(MatrixView<T> panel, const Piece& piece) {
    return panel.columns(piece.columns.first, piece.columns.size());
  }

  Runtime& runtime_;
  const ProcessGrid& grid_;
  DenseKernels<T>& dense_;
  LibraryKernels<T>& library_;
  MatrixView<const T> a_;
  MatrixView<const T> b_;
  MatrixView<T> c_;
  FoxPlan plan_;
  std::array<Slot<T>, 2> slots_;
};

}  // namespace

template <class T>
void fox_multiply(Runtime& runtime, T alpha, GridView<const T> a, GridView<const T> b, T beta,
                  GridView<T> c, const GemmOptions& options) {
  const Axis& rows = c.layout.rows;
  const Axis& cols = c.layout.cols;
  const std::int64_t k = options.transpose_a ? a.layout.rows.size : a.layout.cols.size;
  if (rows.size == 0 || cols.size == 0) return;
  if (k == 0 || alpha == 0) {
    return agree(runtime.comm(), [&] {
      runtime.device().kernels<T>().library->gemm(0, {}, {}, beta, c.local, runtime.compute());
      runtime.compute().synchronize();
    });
  }

  std::optional<GridMatrix<T>> a_copy;
  if (options.transpose_a || !a.layout.rows.matches(rows)) {
    const BlockCyclic layout{rows, Axis::checkerboard(k, cols.parts, cols.own)};
    a = a_copy.emplace(redistributed(runtime, a, options.transpose_a, layout)).read();
  }
  std::optional<GridMatrix<T>> b_copy;
  if (options.transpose_b || !b.layout.cols.matches(cols)) {
    const BlockCyclic layout{Axis::checkerboard(k, rows.parts, rows.own), cols};
    b = b_copy.emplace(redistributed(runtime, b, options.transpose_b, layout)).read();
  }
  Fox<T>(runtime, a, b, c, options.workspace_bytes).multiply(alpha, beta, options.monitor);
}

template void fox_multiply(Runtime&, float, GridView<const float>, GridView<const float>, float,
                           GridView<float>, const GemmOptions&);
template void fox_multiply(Runtime&, double, GridView<const double>, GridView<const double>, double,
                           GridView<double>, const GemmOptions&);

}  // namespace foxgrid::detail
