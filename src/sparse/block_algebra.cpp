// The transpose and the product of matrices of blocks.
#include <algorithm>

#include "kernels/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

// The rows of b that the columns of a name, with their columns in one numbering.
class RightFactor {
 public:
  struct Row {
    const std::int32_t* columns;
    const double* values;
    std::int64_t count;
  };

  // Collective.
  RightFactor(const Runtime& runtime, const BlockMatrix& a, const BlockMatrix& b) : a_(a), b_(b) {
    const Communicator& comm = runtime.comm();
    const HaloPlan plan(runtime, a.cols, a.numbering);
    Mail<std::int64_t> lengths;
    Mail<std::int64_t> columns;
    Mail<double> values;
    agree(comm, [&] {
      for (const Parcel& to : plan.to_send) {
        for (std::int64_t i = to.items.first; i < to.items.last; ++i) {
          const Range row{b.starts[plan.send_rows[i]], b.starts[plan.send_rows[i] + 1]};
          lengths.items.push_back(row.size());
          for (auto e = row.first; e < row.last; ++e)
            columns.items.push_back(b.numbering.global(b.columns[e]));
          values.items.insert(values.items.end(), b.block(row.first), b.block(row.last));
        }
        lengths.close_parcel(to.rank);
        columns.close_parcel(to.rank);
        values.close_parcel(to.rank);
      }
    });
    ghost_starts_ = deliver(comm, std::move(lengths)).items;
    std::vector<std::int64_t> named = deliver(comm, std::move(columns)).items;
    ghost_values_ = deliver(comm, std::move(values)).items;
    agree(comm, [&] {
      ghost_starts_.insert(ghost_starts_.begin(), 0);
      runtime.host_lists().running_sum(ghost_starts_);
      named.insert(named.end(), b.numbering.ghosts().begin(), b.numbering.ghosts().end());
      numbering = LocalNumbering(runtime.host_lists(), b.cols.of(comm.rank()), named);
      named.resize(ghost_starts_.back());
      for (const std::int64_t col : named) ghost_columns_.push_back(numbering.local(col));
      if (numbering.ghosts() == b.numbering.ghosts()) return;
      renumbered_ = b.columns;
      for (std::int32_t& col : renumbered_) {
        if (!numbering.owns(col)) col = numbering.local(b.numbering.global(col));
      }
    });
    own_columns_ = renumbered_.empty() ? b.columns.data() : renumbered_.data();
  }

  [[nodiscard]] Row row(std::int32_t column_of_a) const {
    if (a_.numbering.owns(column_of_a)) {
      const std::int64_t first = b_.starts[column_of_a];
      return {own_columns_ + first, b_.block(first), b_.starts[column_of_a + 1] - first};
    }
    const std::int64_t ghost = a_.numbering.ghost_index(column_of_a);
    const std::int64_t first = ghost_starts_[ghost];
    return {ghost_columns_.data() + first, ghost_values_.data() + first * b_.block_values(),
            ghost_starts_[ghost + 1] - first};
  }

  LocalNumbering numbering;

 private:
  const BlockMatrix& a_;
  const BlockMatrix& b_;
  const std::int32_t* own_columns_ = nullptr;
  std::vector<std::int32_t> renumbered_;
  std::vector<std::int64_t> ghost_starts_;
  std::vector<std::int32_t> ghost_columns_;
  std::vector<double> ghost_values_;
};

// Reserves the size that the rows so far suggest, since doubling would copy and waste much. It
// lengthens the lists a little at a time, while their new end is still in cache.
void make_room(BlockMatrix& c, std::size_t needed, std::int32_t all_rows) {
  if (needed <= c.columns.size()) return;
  needed += 1024;
  if (needed > c.columns.capacity()) {
    const double share_done = static_cast<double>(c.starts.size()) / all_rows;
    const double growth = share_done < 0.01 ? 4 : 1.5 / share_done;
    const auto likely = static_cast<std::size_t>(static_cast<double>(needed) * growth);
    reserve_large(c.columns, likely);
    reserve_large(c.values, likely * c.block_values());
  }
  c.columns.resize(needed);
  c.values.resize(needed * c.block_values());
}

// Gustavson's algorithm. The sizes of the blocks are constants where they are not 0.
template <int Height, int Depth, int Width>
void multiply_blocks(const BlockMatrix& a, const RightFactor& b, RowOrder order, BlockMatrix& c) {
  const std::int64_t height = Height > 0 ? Height : a.height;
  const std::int64_t depth = Depth > 0 ? Depth : a.width;
  const std::int64_t width = Width > 0 ? Width : c.width;
  const std::int64_t size = height * width;
  WithGhosts<std::int32_t> last_rows(c.numbering, -1);
  WithGhosts<double> all_sums(c.numbering, 0, size);
  std::vector<std::int32_t> all_found(c.numbering.padded_size() + c.numbering.ghosts().size() + 1);
  std::int32_t* const last_row = &last_rows[0];
  double* const sums = &all_sums[0];
  std::int32_t* const found = all_found.data();
  reserve_large(c.starts, a.starts.size());
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    std::int64_t count = 0;
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      const double* __restrict left = a.values.data() + e * height * depth;
      const RightFactor::Row other = b.row(a.columns[e]);
      for (std::int64_t f = 0; f < other.count; ++f) {
        // Whether a column is new cannot be predicted, so there is no branch on it.
        const std::int32_t col = found[count] = other.columns[f];
        count += std::exchange(last_row[col], row) != row ? 1 : 0;
        const double* __restrict right = other.values + f * depth * width;
        double* __restrict sum = sums + col * size;
        for (std::int64_t i = 0; i < height; ++i) {
          for (std::int64_t k = 0; k < depth; ++k) {
            for (std::int64_t j = 0; j < width; ++j)
              sum[i * width + j] += left[i * depth + k] * right[k * width + j];
          }
        }
      }
    }
    if (order == RowOrder::sorted) std::sort(found, found + count);
    const std::int64_t first = c.starts.back();
    make_room(c, first + count, a.local_rows());
    double* to = c.values.data() + first * size;
    for (std::int64_t n = 0; n < count; ++n) {
      c.columns[first + n] = found[n];
      for (std::int64_t i = 0; i < size; ++i) *to++ = std::exchange(sums[found[n] * size + i], 0);
    }
    c.starts.push_back(first + count);
  }
  c.columns.resize(c.starts.back());
  c.values.resize(c.starts.back() * size);
}

struct BlockPlace {
  std::int64_t row;
  std::int64_t col;
};

}  // namespace

BlockMatrix product(const Runtime& runtime, const BlockMatrix& a, const BlockMatrix& b,
                    RowOrder order) {
  const RightFactor right(runtime, a, b);
  BlockMatrix c{a.rows, b.cols, a.height, b.width};
  agree(runtime.comm(), [&] {
    c.numbering = right.numbering;
    const auto is = [&](int height, int depth, int width) {
      return a.height == height && a.width == depth && b.width == width;
    };
    if (is(1, 1, 1)) return multiply_blocks<1, 1, 1>(a, right, order, c);
    if (is(3, 3, 3)) return multiply_blocks<3, 3, 3>(a, right, order, c);
    if (is(3, 3, 6)) return multiply_blocks<3, 3, 6>(a, right, order, c);
    if (is(6, 3, 6)) return multiply_blocks<6, 3, 6>(a, right, order, c);
    if (is(6, 6, 6)) return multiply_blocks<6, 6, 6>(a, right, order, c);
    multiply_blocks<0, 0, 0>(a, right, order, c);
  });
  return c;
}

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
