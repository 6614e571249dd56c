#include "dense/mover.hpp"

#include <array>

namespace foxgrid::detail::fox {
namespace {

template <class T>
DeviceSpan<T> room_in(Buffer<std::byte>& scratch, Device& device, std::int64_t values) {
  if (const std::int64_t bytes = values * std::int64_t{sizeof(T)}; scratch.size() < bytes) {
    scratch = {};  // first, so that the two are never held together
    scratch = Buffer<std::byte>(device, bytes);
  }
  return {reinterpret_cast<T*>(scratch.span().data()), values};
}

}  // namespace

template <class T>
Mover<T>::Mover(Runtime& runtime, std::int64_t values, std::int64_t message_values,
                Buffer<std::byte>* scratch)
    : runtime_(runtime),
      dense_(*runtime.device().kernels<T>().dense),
      library_(*runtime.device().kernels<T>().library),
      workspace_(
          room_in<T>(scratch != nullptr ? *scratch : own_scratch_, runtime.device(), values)),
      outgoing_(take(message_values)),
      incoming_(take(message_values)) {
  library_.prepare_gemm(runtime.compute());
}

template <class T>
DeviceSpan<T> Mover<T>::take(std::int64_t values) {
  taken_ += values;
  return workspace_.subspan(taken_ - values, values);
}

template <class T>
std::optional<MatrixView<T>> Mover<T>::in_place(MatrixView<T> local, const Block& block) {
  if (block.rows == nullptr) return MatrixView<T>();
  const Window& rows = *block.rows;
  const Window& cols = *block.cols;
  const bool is_empty = rows.size == 0 || cols.size == 0;
  if (!is_empty && !(rows.is_stored_as_a_run() && cols.is_stored_as_a_run())) return std::nullopt;
  return Selection{local, {rows.stored.first, rows.size}, {cols.stored.first, cols.size}}.block();
}

template <class T>
void Mover<T>::pack(MatrixView<T> local, const Block& block, MatrixView<T> to, Stream& on) {
  const Selection from = stored(local, block);
  if (!from.empty()) dense_.gather(local, from.rows, from.cols, to, on);
}

template <class T>
void Mover<T>::fetch(const Distributed<T>& from, const BlockOfRank& block_of_rank,
                     std::optional<MatrixView<T>> to, Stream& on) {
  const int rank = runtime_.comm().rank();
  const int ranks = runtime_.comm().size();
  const Block own = block_of_rank(rank);
  const auto shares_replica = [&](int peer) {
    return from.replica_of(peer) == from.replica_of(rank);
  };
  for (int distance = to ? 0 : 1; distance < ranks; ++distance) {
    const int receiver = (rank + distance) % ranks;
    const int sender = (rank + ranks - distance) % ranks;
    pass(stored(from.local, shares_replica(receiver) ? block_of_rank(receiver) : Block{}), receiver,
         places(to, shares_replica(sender) ? own : Block{}, from, sender), sender, false, on);
  }
}

template <class T>
void Mover<T>::add(std::optional<MatrixView<T>> from, const BlockOfRank& block_of_rank,
                   const Distributed<T>& to, Stream& on) {
  const int rank = runtime_.comm().rank();
  const int ranks = runtime_.comm().size();
  const Block own = block_of_rank(rank);
  for (int distance = from ? 0 : 1; distance < ranks; ++distance) {
    const int receiver = (rank + distance) % ranks;
    const int sender = (rank + ranks - distance) % ranks;
    pass(places(from, own, to, receiver), receiver, stored(to.local, block_of_rank(sender)), sender,
         true, on);
  }
}

template <class T>
auto Mover<T>::stored(MatrixView<T> local, const Block& block) const -> Selection {
  if (block.rows == nullptr) return {};
  return {local, lists_[block.rows->stored], lists_[block.cols->stored]};
}

template <class T>
auto Mover<T>::places(std::optional<MatrixView<T>> values, const Block& block,
                      const Placement& placement, int rank) const -> Selection {
  if (!values || block.rows == nullptr) return {};
  return {*values, lists_[block.rows->places[placement.rows.part_of(rank)]],
          lists_[block.cols->places[placement.cols.part_of(rank)]]};
}

template <class T>
void Mover<T>::pass(const Selection& out, int receiver, const Selection& in, int sender, bool adds,
                    Stream& on) {
  if (out.empty() && in.empty()) return;
  MatrixView<T> arrived;
  if (receiver == runtime_.comm().rank()) {
    if (!adds && in.is_block())
      return dense_.gather(out.matrix, out.rows, out.cols, in.block(), on);
    arrived = out.is_block() ? out.block() : gathered(out, incoming_, on);
  } else {
    const MatrixView<T> leaving =
        out.empty() || out.is_flat() ? out.block() : gathered(out, outgoing_, on);
    const bool lands_in_place = in.empty() || (!adds && in.is_flat());
    arrived = lands_in_place ? in.block() : MatrixView<T>(incoming_, in.rows.count, in.cols.count);
    const std::array sends{Send{receiver, readable_bytes(leaving.flat())}};
    const std::array receives{Receive{sender, writable_bytes(arrived.flat())}};
    runtime_.transport().exchange(sends, receives, on);
    if (lands_in_place) return;
  }
  if (adds) {
    if (in.is_block()) return library_.add(arrived, in.block(), on);
    const MatrixView<T> sum = gathered(in, outgoing_, on);
    library_.add(arrived, sum, on);
    arrived = sum;
  }
  dense_.scatter(arrived, false, in.rows, in.cols, in.matrix, on);
}

template <class T>
MatrixView<T> Mover<T>::gathered(const Selection& from, DeviceSpan<T> room, Stream& on) {
  const MatrixView<T> to(room, from.rows.count, from.cols.count);
  dense_.gather(from.matrix, from.rows, from.cols, to, on);
  return to;
}

template class Mover<float>;
template class Mover<double>;

}  // namespace foxgrid::detail::fox
