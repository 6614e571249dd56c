// Planned moves of a distributed list's items to the ranks and places that want them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/buffer.hpp"
#include "mpi/delivery.hpp"
#include "mpi/row_partition.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// Some of a rank's items, in an order. A run of consecutive ones takes no memory.
class ItemList {
 public:
  ItemList() = default;
  explicit ItemList(Range run) : run_(run) {}
  // A run takes no memory here either.
  explicit ItemList(std::vector<std::int32_t> items);

  [[nodiscard]] std::int64_t size() const { return is_run() ? run_.size() : std::ssize(list_); }
  [[nodiscard]] bool is_run() const { return list_.empty(); }
  [[nodiscard]] Range run() const { return run_; }
  [[nodiscard]] const std::vector<std::int32_t>& list() const { return list_; }

  // Calls body(item_at), where item_at(i) is item i. A loop in the body has no branch on the kind.
  template <class Body>
  void visit(const Body& body) const {
    if (is_run()) return body([first = run_.first](std::int64_t i) { return first + i; });
    body([list = list_.data()](std::int64_t i) { return list[i]; });
  }

 private:
  Range run_;
  std::vector<std::int32_t> list_;
};

// Who has each item, and who wants it. All calls but the accessors are collective.
class ScatterPlan {
 public:
  // The items at one end of the move.
  struct End {
    std::int64_t count = 0;       // on this rank
    ItemList kept;                // those whose other end is on this rank too
    ItemList moved;               // the rest, by rank
    std::vector<Parcel> parcels;  // ranges of `moved`
  };

  ScatterPlan() = default;
  // This rank's target i is the item wanted[i] of a list that is split as `source` says.
  ScatterPlan(const Communicator& comm, const RowPartition& source,
              std::span<const std::int64_t> wanted);
  // The same list, split in another way.
  ScatterPlan(const Communicator& comm, const RowPartition& source, const RowPartition& target);

  [[nodiscard]] const End& source() const { return source_; }
  [[nodiscard]] const End& target() const { return target_; }

  // For lists on the host. `room` is scratch, which the caller may keep from one call to the next.
  template <class V>
  void forward(std::span<const V> source, std::span<V> target, std::vector<V>& room) const {
    move(source_, source, target_, target, room);
  }
  template <class V>
  [[nodiscard]] std::vector<V> forward(std::span<const V> source) const {
    return moved(source_, source, target_);
  }
  // These two need each item to be wanted once.
  template <class V>
  void backward(std::span<const V> target, std::span<V> source, std::vector<V>& room) const {
    move(target_, target, source_, source, room);
  }
  template <class V>
  [[nodiscard]] std::vector<V> backward(std::span<const V> target) const {
    return moved(target_, target, source_);
  }

 private:
  template <class V>
  static void copy(const ItemList& from_items, const V* from, const ItemList& to_items, V* to) {
    if (from_items.is_run() && to_items.is_run()) {
      std::copy_n(from + from_items.run().first, from_items.size(), to + to_items.run().first);
      return;
    }
    from_items.visit([&](auto from_at) {
      to_items.visit([&](auto to_at) {
        // The items of a matrix come in short runs, which the CPU's own prefetchers miss.
        constexpr std::int64_t ahead = 256;
        constexpr std::int64_t line = 8;
        const std::int64_t count = to_items.size();
        std::int64_t i = 0;
        for (; i + ahead + line <= count; i += line) {
          __builtin_prefetch(from + from_at(i + ahead));
          __builtin_prefetch(to + to_at(i + ahead), 1);
          for (std::int64_t j = i; j < i + line; ++j) to[to_at(j)] = from[from_at(j)];
        }
        for (; i < count; ++i) to[to_at(i)] = from[from_at(i)];
      });
    });
  }

  template <class V>
  void move(const End& from_end, std::span<const V> from, const End& to_end, std::span<V> to,
            std::vector<V>& room) const {
    const std::int64_t leaving = from_end.moved.size();
    const std::int64_t arriving = to_end.moved.size();
    agree(*comm_, [&] { room.resize(leaving + arriving); });
    copy(from_end.moved, from.data(), ItemList(Range{0, leaving}), room.data());
    const auto room_bytes = std::as_writable_bytes(std::span(room));
    exchange(from_end, room_bytes, to_end, room_bytes.subspan(leaving * sizeof(V)), sizeof(V));
    copy(from_end.kept, from.data(), to_end.kept, to.data());
    copy(ItemList(Range{leaving, leaving + arriving}), room.data(), to_end.moved, to.data());
  }

  template <class V>
  std::vector<V> moved(const End& from_end, std::span<const V> from, const End& to_end) const {
    std::vector<V> to;
    std::vector<V> room;
    agree(*comm_, [&] { resize_large(to, to_end.count); });
    move(from_end, from, to_end, std::span(to), room);
    return to;
  }

  void exchange(const End& from, std::span<const std::byte> packed, const End& to,
                std::span<std::byte> arrived, std::int64_t item_bytes) const;

  const Communicator* comm_ = nullptr;
  End source_;
  End target_;
};

// A plan's moves for vectors in the device's memory. Each item must be wanted once.
template <class T>
class Scatter {
 public:
  // Collective.
  Scatter(Runtime& runtime, const ScatterPlan& plan);

  // Makes room for vectors with this many columns.
  void reserve(std::int64_t columns);
  // Collective. They neither allocate nor wait.
  void forward(MatrixView<const T> source, MatrixView<T> target, Stream& on) {
    move(source_, source, target_, target, on);
  }
  void backward(MatrixView<const T> target, MatrixView<T> source, Stream& on) {
    move(target_, target, source_, source, on);
  }

 private:
  struct Items {
    Buffer<std::int32_t> list;
    Indices indices;
  };
  struct End {
    Items kept;
    Items moved;
    std::vector<Parcel> parcels;
    Buffer<T> packed = {};  // the moved items
  };

  void move(End& from_end, MatrixView<const T> from, End& to_end, MatrixView<T> to, Stream& on);
  void copy_kept(const Indices& from_rows, MatrixView<const T> from, const Indices& to_rows,
                 MatrixView<T> to, Stream& on);

  Runtime& runtime_;
  End source_;
  End target_;
  Buffer<T> between_;  // for the kept items, if neither end has them in a run
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
};

}  // namespace foxgrid::detail
