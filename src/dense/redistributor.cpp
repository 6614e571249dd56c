#include "dense/redistributor.hpp"

#include <array>
#include <utility>

namespace foxgrid::detail {
namespace {

// Calls round(receiver, sender) once for each other rank, and first for this one if wanted.
template <class Round>
void for_each_round(const Communicator& comm, bool includes_self, const Round& round) {
  const int ranks = comm.size();
  for (int distance = includes_self ? 0 : 1; distance < ranks; ++distance) {
    round((comm.rank() + distance) % ranks, (comm.rank() + ranks - distance) % ranks);
  }
}

}  // namespace

template <class T>
Redistributor<T>::Redistributor(Runtime& runtime, const IndexLists& lists, DeviceSpan<T> outgoing,
                                DeviceSpan<T> incoming)
    : runtime_(runtime),
      dense_(*runtime.device().kernels<T>().dense),
      library_(*runtime.device().kernels<T>().library),
      lists_(lists),
      outgoing_(outgoing),
      incoming_(incoming) {}

template <class T>
void Redistributor<T>::pack(MatrixView<const T> local, const Tile& tile, MatrixView<T> to,
                            Stream& on) {
  const Selection<const T> from = stored_part(local, tile);
  if (!from.empty()) dense_.gather(local, from.rows, from.cols, to, on);
}

template <class T>
void Redistributor<T>::fetch(const GridView<const T>& from, const TileOfRank& tile_of_rank,
                             std::optional<MatrixView<T>> to, Stream& on) {
  fetch_as(Arrival::copy, from, tile_of_rank, to, on);
}

template <class T>
void Redistributor<T>::fetch_transposed(const GridView<const T>& from,
                                        const TileOfRank& tile_of_rank, MatrixView<T> to,
                                        Stream& on) {
  fetch_as(Arrival::transpose, from, tile_of_rank, to, on);
}

template <class T>
void Redistributor<T>::fetch_as(Arrival arrival, const GridView<const T>& from,
                                const TileOfRank& tile_of_rank, std::optional<MatrixView<T>> to,
                                Stream& on) {
  const int rank = runtime_.comm().rank();
  const Tile own = tile_of_rank(rank);
  const int replica = from.layout.replica_of(rank);
  for_each_round(runtime_.comm(), to.has_value(), [&](int receiver, int sender) {
    Selection<const T> out;
    Selection<T> in;
    if (from.layout.replica_of(receiver) == replica)
      out = stored_part(from.local, tile_of_rank(receiver));
    if (from.layout.replica_of(sender) == replica) in = peers_part(to, own, from.layout, sender);
    if (arrival == Arrival::transpose) std::swap(in.rows, in.cols);
    send_and_receive(out, receiver, in, sender, arrival, on);
  });
}

template <class T>
void Redistributor<T>::add(std::optional<MatrixView<const T>> from, const TileOfRank& tile_of_rank,
                           const GridView<T>& to, Stream& on) {
  const Tile own = tile_of_rank(runtime_.comm().rank());
  for_each_round(runtime_.comm(), from.has_value(), [&](int receiver, int sender) {
    send_and_receive(peers_part(from, own, to.layout, receiver), receiver,
                     stored_part(to.local, tile_of_rank(sender)), sender, Arrival::add, on);
  });
}

template <class T>
template <class Value>
auto Redistributor<T>::stored_part(MatrixView<Value> local, const Tile& tile) const
    -> Selection<Value> {
  if (!tile.exists()) return {};
  return {local, lists_[tile.rows->stored], lists_[tile.cols->stored]};
}

template <class T>
template <class Value>
auto Redistributor<T>::peers_part(std::optional<MatrixView<Value>> values, const Tile& tile,
                                  const BlockCyclic& layout, int peer) const -> Selection<Value> {
  if (!values || !tile.exists()) return {};
  return {*values, lists_[tile.rows->positions[layout.rows.part_of(peer)]],
          lists_[tile.cols->positions[layout.cols.part_of(peer)]]};
}

template <class T>
void Redistributor<T>::send_and_receive(const Selection<const T>& out, int receiver,
                                        const Selection<T>& in, int sender, Arrival arrival,
                                        Stream& on) {
  if (out.empty() && in.empty()) return;
  if (receiver == runtime_.comm().rank()) {
    if (arrival == Arrival::copy && in.is_block())
      return dense_.gather(out.matrix, out.rows, out.cols, in.block(), on);
    return unpack(out.is_block() ? out.block() : packed(out, incoming_, on), in, arrival, on);
  }

  const MatrixView<const T> leaving =
      out.empty() || out.is_flat() ? out.block() : packed(out, outgoing_, on);
  const bool lands_in_place = in.empty() || (arrival == Arrival::copy && in.is_flat());
  const auto [rows, cols] = arrival == Arrival::transpose ? std::pair(in.cols.count, in.rows.count)
                                                          : std::pair(in.rows.count, in.cols.count);
  const MatrixView<T> arriving = lands_in_place ? in.block() : MatrixView<T>(incoming_, rows, cols);
  const std::array sends{Send{receiver, readable_bytes(leaving.flat())}};
  const std::array receives{Receive{sender, writable_bytes(arriving.flat())}};
  runtime_.transport().exchange(sends, receives, on);
  if (!lands_in_place) unpack(arriving, in, arrival, on);
}

template <class T>
void Redistributor<T>::unpack(MatrixView<const T> message, const Selection<T>& to, Arrival arrival,
                              Stream& on) {
  if (arrival != Arrival::add) {
    dense_.scatter(message, arrival == Arrival::transpose, to.rows, to.cols, to.matrix, on);
  } else if (to.is_block()) {
    library_.add(message, to.block(), on);
  } else {
    const MatrixView<T> sum = packed(to, outgoing_, on);
    library_.add(message, sum, on);
    dense_.scatter(sum, false, to.rows, to.cols, to.matrix, on);
  }
}

template <class T>
template <class Value>
MatrixView<T> Redistributor<T>::packed(const Selection<Value>& from, DeviceSpan<T> buffer,
                                       Stream& on) {
  const MatrixView<T> to(buffer, from.rows.count, from.cols.count);
  dense_.gather(from.matrix, from.rows, from.cols, to, on);
  return to;
}

template class Redistributor<float>;
template class Redistributor<double>;

}  // namespace foxgrid::detail
