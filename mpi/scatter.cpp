#include "mpi/scatter.hpp"

#include <numeric>

#include "kernels/dense/dense_kernels.hpp"

namespace foxgrid::detail {
namespace {

// This rank's items `own`, by their owners in another split.
ScatterPlan::End end_between(Range own, const RowPartition& other, int own_rank) {
  ScatterPlan::End end{narrow<std::int32_t>(own.size(), "items on one rank"), {}, {}, {}};
  const Range ranks = other.owners(own);
  std::vector<std::int32_t> moved;
  for (auto rank = static_cast<int>(ranks.first); rank < ranks.last; ++rank) {
    const Range common = overlap(own, other.of(rank));
    const Range local{common.first - own.first, common.last - own.first};
    if (rank == own_rank) {
      end.kept = ItemList(local);
    } else if (!local.empty()) {
      end.parcels.push_back({rank, {std::ssize(moved), std::ssize(moved) + local.size()}});
      moved.resize(moved.size() + local.size());
      std::iota(moved.end() - local.size(), moved.end(), static_cast<std::int32_t>(local.first));
    }
  }
  end.moved = ItemList(std::move(moved));
  return end;
}

}  // namespace

ItemList::ItemList(std::vector<std::int32_t> items) {
  if (std::adjacent_find(items.begin(), items.end(), [](std::int32_t a, std::int32_t b) {
        return b != a + 1;
      }) != items.end()) {
    list_ = std::move(items);
    if (list_.size() < list_.capacity() / 2) list_.shrink_to_fit();
  } else if (!items.empty()) {
    run_ = {items.front(), std::int64_t{items.back()} + 1};
  }
}

ScatterPlan::ScatterPlan(const Communicator& comm, const RowPartition& source,
                         std::span<const std::int64_t> wanted)
    : comm_(&comm) {
  const Range own = source.of(comm.rank());
  Mail<std::int64_t> requests;
  agree(comm, [&] {
    source_.count = narrow<std::int32_t>(own.size(), "items on one rank");
    target_.count = narrow<std::int32_t>(wanted.size(), "items on one rank");
    std::vector<std::int64_t> foreign;
    std::vector<std::int32_t> from;
    std::vector<std::int32_t> to;
    reserve_large(from, target_.count);
    reserve_large(to, target_.count);
    for (std::int32_t i = 0; i < target_.count; ++i) {
      if (own.contains(wanted[i])) {
        from.push_back(static_cast<std::int32_t>(wanted[i] - own.first));
        to.push_back(i);
      } else {
        foreign.push_back(i);
      }
    }
    source_.kept = ItemList(std::move(from));
    target_.kept = ItemList(std::move(to));
    requests = address(std::span<const std::int64_t>(foreign), comm.size(),
                       [&](std::int64_t i) { return source.owner(wanted[i]); });
    target_.moved =
        ItemList(std::vector<std::int32_t>(requests.items.begin(), requests.items.end()));
    for (std::int64_t& item : requests.items) item = wanted[item];
    target_.parcels = requests.parcels;
  });
  requests = deliver(comm, std::move(requests));
  agree(comm, [&] {
    for (std::int64_t& item : requests.items) item -= own.first;
    source_.moved =
        ItemList(std::vector<std::int32_t>(requests.items.begin(), requests.items.end()));
    source_.parcels = requests.parcels;
  });
}

ScatterPlan::ScatterPlan(const Communicator& comm, const RowPartition& source,
                         const RowPartition& target)
    : comm_(&comm) {
  agree(comm, [&] {
    source_ = end_between(source.of(comm.rank()), target, comm.rank());
    target_ = end_between(target.of(comm.rank()), source, comm.rank());
  });
}

void ScatterPlan::exchange(const End& from, std::span<const std::byte> packed, const End& to,
                           std::span<std::byte> arrived, std::int64_t item_bytes) const {
  const auto part = [&](auto bytes, const Parcel& parcel) {
    return bytes.subspan(parcel.items.first * item_bytes, parcel.items.size() * item_bytes);
  };
  std::vector<Outgoing> sends;
  std::vector<Incoming> receives;
  for (const Parcel& parcel : from.parcels) sends.push_back({parcel.rank, part(packed, parcel)});
  for (const Parcel& parcel : to.parcels) receives.push_back({parcel.rank, part(arrived, parcel)});
  comm_->exchange(sends, receives);
}

template <class T>
Scatter<T>::Scatter(Runtime& runtime, const ScatterPlan& plan) : runtime_(runtime) {
  const auto on_device = [&](const ItemList& items) {
    if (items.is_run()) return Items{{}, {items.run().first, items.size()}};
    Items copy{uploaded(runtime.device(), items.list(), runtime.compute()), {}};
    copy.indices = {0, items.size(), copy.list.span()};
    return copy;
  };
  const auto end_on_device = [&](const ScatterPlan::End& end) {
    return End{on_device(end.kept), on_device(end.moved), end.parcels};
  };
  agree(runtime.comm(), [&] {
    source_ = end_on_device(plan.source());
    target_ = end_on_device(plan.target());
  });
}

template <class T>
void Scatter<T>::reserve(std::int64_t columns) {
  const auto grow = [&](Buffer<T>& buffer, const Items& items) {
    const std::int64_t size = items.indices.count * columns;
    if (buffer.size() < size) buffer = Buffer<T>(runtime_.device(), size);
  };
  grow(source_.packed, source_.moved);
  grow(target_.packed, target_.moved);
  if (!source_.kept.indices.is_run() && !target_.kept.indices.is_run())
    grow(between_, source_.kept);
  const std::size_t most_parcels = std::max(source_.parcels.size(), target_.parcels.size());
  sends_.reserve(most_parcels * columns);
  receives_.reserve(most_parcels * columns);
}

template <class T>
void Scatter<T>::move(End& from_end, MatrixView<const T> from, End& to_end, MatrixView<T> to,
                      Stream& on) {
  DenseKernels<T>& kernels = *runtime_.device().kernels<T>().dense;
  const Indices columns{0, from.cols()};
  const MatrixView<T> leaving(from_end.packed.span(), from_end.moved.indices.count, from.cols());
  const MatrixView<T> arriving(to_end.packed.span(), to_end.moved.indices.count, from.cols());
  if (!leaving.empty()) kernels.gather(from, from_end.moved.indices, columns, leaving, on);
  sends_.clear();
  receives_.clear();
  for (std::int64_t c = 0; c < from.cols(); ++c) {
    const auto part = [&](MatrixView<T> packed, const Parcel& parcel) {
      return packed.column(c).subspan(parcel.items.first, parcel.items.size());
    };
    for (const Parcel& parcel : from_end.parcels)
      sends_.push_back({parcel.rank, readable_bytes(part(leaving, parcel))});
    for (const Parcel& parcel : to_end.parcels)
      receives_.push_back({parcel.rank, writable_bytes(part(arriving, parcel))});
  }
  runtime_.transport().exchange(sends_, receives_, on);
  copy_kept(from_end.kept.indices, from, to_end.kept.indices, to, on);
  if (!arriving.empty()) kernels.scatter(arriving, false, to_end.moved.indices, columns, to, on);
}

template <class T>
void Scatter<T>::copy_kept(const Indices& from_rows, MatrixView<const T> from,
                           const Indices& to_rows, MatrixView<T> to, Stream& on) {
  if (from_rows.count == 0) return;
  DenseKernels<T>& kernels = *runtime_.device().kernels<T>().dense;
  const Indices columns{0, from.cols()};
  if (to_rows.is_run()) {
    kernels.gather(from, from_rows, columns, to.row_range(to_rows.first, to_rows.count), on);
  } else if (from_rows.is_run()) {
    kernels.scatter(from.row_range(from_rows.first, from_rows.count), false, to_rows, columns, to,
                    on);
  } else {
    const MatrixView<T> between(between_.span(), from_rows.count, from.cols());
    kernels.gather(from, from_rows, columns, between, on);
    kernels.scatter(between, false, to_rows, columns, to, on);
  }
}

template class Scatter<float>;
template class Scatter<double>;

}  // namespace foxgrid::detail
