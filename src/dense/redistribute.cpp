#include "dense/redistribute.hpp"

#include <array>

#include "dense/index_lists.hpp"
#include "kernels/dense_kernels.hpp"

namespace foxgrid::detail {
namespace {

// This rank's indices on one axis, grouped by their owner on another.
class Groups {
 public:
  Groups() = default;
  Groups(const Axis& own, const Axis& other, IndexLists& lists) {
    std::vector<std::vector<std::int32_t>> groups(other.parts);
    for (std::int32_t i = 0; i < own.count(); ++i) groups[other.owner(own.global(i))].push_back(i);
    for (const auto& group : groups) {
      handles_.push_back(lists.add(group));
      largest_ = std::max(largest_, std::ssize(group));
    }
  }

  [[nodiscard]] const IndexLists::Handle& of(const Axis& peer) const { return handles_[peer.own]; }
  [[nodiscard]] std::int64_t largest() const { return largest_; }

 private:
  std::vector<IndexLists::Handle> handles_;
  std::int64_t largest_ = 0;
};

}  // namespace

template <class T>
GridMatrix<T> redistributed(Runtime& runtime, GridView<const T> from, bool transposed,
                            const BlockCyclic& layout) {
  const Communicator& comm = runtime.comm();
  Stream& on = runtime.compute();
  DenseKernels<T>& dense = *runtime.device().kernels<T>().dense;
  GridMatrix<T> to(runtime, layout);
  // The other matrix's axes, as they line up with this one's rows and columns.
  const auto aligned = [&](const BlockCyclic& other) {
    return transposed ? BlockCyclic{other.cols, other.rows} : other;
  };

  IndexLists lists;
  Groups send_rows, send_cols, receive_rows, receive_cols;  // NOLINT(*-isolate-declaration)
  Buffer<T> outgoing;
  Buffer<T> incoming;
  agree(comm, [&] {
    send_rows = Groups(from.layout.rows, aligned(layout).rows, lists);
    send_cols = Groups(from.layout.cols, aligned(layout).cols, lists);
    receive_rows = Groups(layout.rows, aligned(from.layout).rows, lists);
    receive_cols = Groups(layout.cols, aligned(from.layout).cols, lists);
    lists.upload(runtime.device(), on);
    outgoing = Buffer<T>(runtime.device(), send_rows.largest() * send_cols.largest());
    incoming = Buffer<T>(runtime.device(), receive_rows.largest() * receive_cols.largest());
  });

  for (int distance = 0; distance < comm.size(); ++distance) {
    const int receiver = (comm.rank() + distance) % comm.size();
    const BlockCyclic target = aligned(layout.at(receiver));
    const Indices out_rows = lists[send_rows.of(target.rows)];
    const Indices out_cols = lists[send_cols.of(target.cols)];
    MatrixView<T> piece(outgoing.span(), out_rows.count, out_cols.count);
    dense.gather(from.local, out_rows, out_cols, piece, on);

    const int sender = (comm.rank() + comm.size() - distance) % comm.size();
    const BlockCyclic source = aligned(from.layout.at(sender));
    const Indices rows = lists[receive_rows.of(source.rows)];
    const Indices cols = lists[receive_cols.of(source.cols)];
    if (distance > 0) {
      const std::array sends{Send{receiver, readable_bytes(piece.flat())}};
      piece = transposed ? MatrixView<T>(incoming.span(), cols.count, rows.count)
                         : MatrixView<T>(incoming.span(), rows.count, cols.count);
      const std::array receives{Receive{sender, writable_bytes(piece.flat())}};
      runtime.transport().exchange(sends, receives, on);
    }
    if (!piece.empty()) dense.scatter(piece, transposed, rows, cols, to.view().local, on);
  }
  on.synchronize();
  return to;
}

template GridMatrix<float> redistributed(Runtime&, GridView<const float>, bool, const BlockCyclic&);
template GridMatrix<double> redistributed(Runtime&, GridView<const double>, bool,
                                          const BlockCyclic&);

}  // namespace foxgrid::detail
