#include "mpi/halo.hpp"

#include <algorithm>

#include "kernels/dense/dense_kernels.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "kernels/sparse/sparse_kernels.hpp"

namespace foxgrid::detail {

LocalNumbering::LocalNumbering(const HostLists& lists, Range own,
                               const std::vector<std::int64_t>& columns)
    : own_(own),
      ghosts_(lists.selected(columns, [own](std::int64_t c) { return !own.contains(c); })) {
  std::sort(ghosts_.begin(), ghosts_.end());
  lists.keep_unique(ghosts_);
  ghosts_.shrink_to_fit();
  lower_ = std::lower_bound(ghosts_.begin(), ghosts_.end(), own.first) - ghosts_.begin();
  lower_shift_ = -sparse_reach - lower_;
  higher_shift_ = round_up(own.size(), leaf_unit) + sparse_reach - lower_;
  narrow<std::int32_t>(margins().before + round_up(own.size(), leaf_unit) + margins().after,
                       "rows and ghosts on one rank");
}

std::int32_t LocalNumbering::ghost(std::int64_t column) const {
  return ghost_at(std::lower_bound(ghosts_.begin(), ghosts_.end(), column) - ghosts_.begin());
}

Margins LocalNumbering::margins() const {
  const auto margin = [](std::int64_t ghosts) {
    return round_up(ghosts + std::int64_t{2} * sparse_reach, sum_lanes);
  };
  return {margin(lower_), margin(std::ssize(ghosts_) - lower_)};
}

HaloPlan::HaloPlan(const Runtime& runtime, const RowPartition& rows,
                   const LocalNumbering& numbering) {
  const std::vector<std::int64_t>& ghosts = numbering.ghosts();
  const Mail<std::int64_t> wanted =
      deliver(runtime.comm(), ghosts, [&](std::int64_t row) { return rows.owner(row); });
  agree(runtime.comm(), [&] {
    // The first ghost of each owner.
    std::vector<std::int64_t> heads = ghosts;
    runtime.host_lists().keep_unique(
        heads, [&](auto a, auto b) { return rows.owner(a) == rows.owner(b); });
    for (const std::int64_t head : heads) {
      const int owner = rows.owner(head);
      const auto last = std::lower_bound(ghosts.begin(), ghosts.end(), rows.of(owner).last) - 1;
      to_receive.push_back({owner, {numbering.local(head), numbering.local(*last) + 1}});
    }

    for (const std::int64_t row : wanted.items) send_rows.push_back(numbering.local(row));
    to_send = wanted.parcels;
  });
}

template <class T>
Halo<T>::Halo(Runtime& runtime, const RowPartition& rows, const LocalNumbering& numbering)
    : runtime_(runtime), plan_(runtime, rows, numbering) {
  agree(runtime.comm(), [&] {
    send_rows_ = uploaded(runtime.device(), plan_.send_rows, runtime.compute());
    packed_event_ = runtime.device().make_event();
    arrived_ = runtime.device().make_event();
  });
}

template <class T>
void Halo<T>::reserve(std::int64_t columns) {
  if (packed_.size() < send_rows_.size() * columns) {
    packed_ = Buffer<T>(runtime_.device(), send_rows_.size() * columns);
  }
  sends_.reserve(plan_.to_send.size() * columns);
  receives_.reserve(plan_.to_receive.size() * columns);
}

template <class T>
void Halo<T>::start(MatrixView<T> x, Stream& on) {
  if (plan_.to_send.empty() && plan_.to_receive.empty()) return;
  const MatrixView<T> packed(packed_.span(), send_rows_.size(), x.cols());
  runtime_.device().template kernels<T>().dense->gather(
      x, {0, send_rows_.size(), send_rows_.span()}, {0, x.cols()}, packed, on);
  sends_.clear();
  receives_.clear();
  for (std::int64_t c = 0; c < x.cols(); ++c) {
    const auto part = [&](MatrixView<T> vectors, const Parcel& parcel) {
      return vectors.row_range(parcel.items.first, parcel.items.size()).column(c);
    };
    for (const Parcel& to : plan_.to_send)
      sends_.push_back({to.rank, readable_bytes(part(packed, to))});
    for (const Parcel& from : plan_.to_receive) {
      receives_.push_back({from.rank, writable_bytes(part(x, from))});
    }
  }
  Stream& transfer = runtime_.transfer();
  on.record(*packed_event_);
  transfer.wait(*packed_event_);
  runtime_.transport().exchange(sends_, receives_, transfer);
  transfer.record(*arrived_);
}

template class Halo<float>;
template class Halo<double>;

}  // namespace foxgrid::detail
