#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

struct BlockPlace {
  std::int64_t row;
  std::int64_t col;
};

}  // namespace

BlockMatrix transposed(const Runtime& runtime, const BlockMatrix& a) {
  const Communicator& comm = runtime.comm();
  const Range own_rows = a.rows.of(comm.rank());
  const Range own_cols = a.cols.of(comm.rank());
  Mail<BlockPlace> places;
  Mail<double> values;
  agree(comm, [&] {
    std::vector<BlockPlace> leaving;  // with an entry's number for its column
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        if (!a.numbering.owns(a.columns[e])) leaving.push_back({own_rows.first + row, e});
      }
    }
    const auto column = [&](const BlockPlace& place) {
      return a.numbering.global(a.columns[place.col]);
    };
    places = address(std::span<const BlockPlace>(leaving), comm.size(),
                     [&](const BlockPlace& place) { return a.cols.owner(column(place)); });
    for (const Parcel& parcel : places.parcels) {
      for (std::int64_t i = parcel.items.first; i < parcel.items.last; ++i) {
        BlockPlace& place = places.items[i];
        values.items.insert(values.items.end(), a.block(place.col), a.block(place.col + 1));
        place.col = column(place);
      }
      values.close_parcel(parcel.rank);
    }
  });
  const std::vector<BlockPlace> arrived = deliver(comm, std::move(places)).items;
  const std::vector<double> arrived_values = deliver(comm, std::move(values)).items;

  BlockMatrix t{a.cols, a.rows, a.width, a.height};
  agree(comm, [&] {
    std::vector<std::int64_t> ghosts;
    t.starts.assign(own_cols.size() + 1, 0);
    for (const BlockPlace& place : arrived) {
      ghosts.push_back(place.row);
      ++t.starts[place.col - own_cols.first + 1];
    }
    for (const std::int32_t col : a.columns) {
      if (a.numbering.owns(col)) ++t.starts[col + 1];
    }
    runtime.host_lists().running_sum(t.starts);
    t.numbering = LocalNumbering(runtime.host_lists(), own_rows, ghosts);
    resize_large(t.columns, t.starts.back());
    resize_large(t.values, t.starts.back() * t.block_values());
    std::vector<std::int64_t> next = t.starts;
    const auto put = [&](std::int64_t row, std::int32_t col, const double* block) {
      double* to = t.block(next[row]);
      t.columns[next[row]++] = col;
      if (t.block_values() == 1) {
        *to = *block;
        return;
      }
      for (int i = 0; i < t.height; ++i) {
        for (int j = 0; j < t.width; ++j) *to++ = block[j * t.height + i];
      }
    };
    // What came is in the order of its old rows, so those of lower ranks are first.
    std::int64_t taken = 0;
    const auto take_below = [&](std::int64_t limit) {
      for (; taken < std::ssize(arrived) && arrived[taken].row < limit; ++taken) {
        put(arrived[taken].col - own_cols.first, t.numbering.local(arrived[taken].row),
            arrived_values.data() + taken * t.block_values());
      }
    };
    take_below(own_rows.first);
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        if (a.numbering.owns(a.columns[e])) put(a.columns[e], row, a.block(e));
      }
    }
    take_below(a.rows.total());
  });
  return t;
}

}  // namespace foxgrid::detail
