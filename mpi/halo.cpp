#include "mpi/halo.hpp"

#include <algorithm>

#include "kernels/dense/dense_kernels.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "kernels/sparse/sparse_kernels.hpp"

namespace foxgrid::detail {
namespace {

// The distinct columns outside `own`, rising. Where the rows are in no local order there are so
// many that it is quicker to mark them than to sort them.
std::vector<std::int64_t> columns_outside(const HostLists& lists, Range own,
                                          const std::vector<std::int64_t>& columns) {
  constexpr std::size_t step = 61;
  std::int64_t sampled = 0;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < columns.size(); i += step) {
    sampled += own.contains(columns[i]) ? 0 : 1;
    end = std::max(end, columns[i] + 1);
  }
  std::vector<std::int64_t> outside;
  std::vector<std::int64_t> unmarked;
  if (end <= 16 * sampled * std::int64_t{step}) {
    std::vector<std::uint8_t> marks(end);
    std::uint8_t* const is_used = marks.data();
    for (const std::int64_t column : columns) {
      if (column < end) {
        is_used[column] = 1;
      } else if (!own.contains(column)) {
        unmarked.push_back(column);
      }
    }
    for (std::int64_t column = 0; column < end; ++column) {
      if (is_used[column] != 0 && !own.contains(column)) outside.push_back(column);
    }
  } else {
    unmarked = lists.selected(columns, [own](std::int64_t c) { return !own.contains(c); });
  }
  std::sort(unmarked.begin(), unmarked.end());
  lists.keep_unique(unmarked);
  outside.insert(outside.end(), unmarked.begin(), unmarked.end());
  outside.shrink_to_fit();
  return outside;
}

}  // namespace

LocalNumbering::LocalNumbering(const HostLists& lists, Range own,
                               const std::vector<std::int64_t>& columns)
    : own_(own), ghosts_(columns_outside(lists, own, columns)) {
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

LocalNumbers LocalNumbering::numbers() const {
  const auto own = static_cast<std::int32_t>(own_.size());
  const auto lower = static_cast<std::int32_t>(lower_);
  const auto higher = static_cast<std::int32_t>(ghosts_.size() - lower_);
  return {own, lower, higher, lower > 0 ? ghost_at(0) : 0, higher > 0 ? ghost_at(lower) : own};
}

HaloPlan::HaloPlan(const Runtime& runtime, const RowPartition& rows,
                   const LocalNumbering& numbering) {
  const std::vector<std::int64_t>& ghosts = numbering.ghosts();
  Mail<std::int64_t> wanted;
  agree(runtime.comm(), [&] {
    wanted.items = ghosts;
    for (std::int64_t first = 0, last = 0; first < std::ssize(ghosts); first = last) {
      const int owner = rows.owner(ghosts[first]);
      last = std::lower_bound(ghosts.begin(), ghosts.end(), rows.of(owner).last) - ghosts.begin();
      wanted.parcels.push_back({owner, {first, last}});
      to_receive.push_back({owner, {numbering.ghost_at(first), numbering.ghost_at(last - 1) + 1}});
    }
  });
  wanted = deliver(runtime.comm(), std::move(wanted));
  agree(runtime.comm(), [&] {
    send_rows.reserve(wanted.items.size());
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
