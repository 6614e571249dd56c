// Products of matrices of blocks, row by row, by Gustavson's algorithm.
#include <algorithm>

#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "sparse/block_matrix.hpp"
#include "sparse/row_sum.hpp"

namespace foxgrid::detail {
namespace {

// The rows of b that the columns of a left factor name, with their columns in one numbering.
class RightFactor {
 public:
  // Collective.
  RightFactor(const Runtime& runtime, const LocalNumbering& left, const BlockMatrix& b)
      : left_(left) {
    const Communicator& comm = runtime.comm();
    const HaloPlan plan(runtime, b.rows, left);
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
      reserve_large(renumbered_, b.columns.size());
      renumbered_.assign(b.columns.begin(), b.columns.end());
      for (std::int32_t& col : renumbered_) {
        if (!numbering.owns(col)) col = numbering.local(b.numbering.global(col));
      }
    });
    own_ = {b.starts.data(), renumbered_.empty() ? b.columns.data() : renumbered_.data(),
            b.values.data(), b.starts.back()};
    fetched_ = {ghost_starts_.data(), ghost_columns_.data(), ghost_values_.data(),
                ghost_starts_.back()};
  }

  [[nodiscard]] BlockRow row(std::int32_t column, std::int64_t block_values) const {
    const bool is_own = left_.owns(column);
    const Rows& rows = is_own ? own_ : fetched_;
    const std::int64_t* start = rows.starts + (is_own ? column : left_.ghost_index(column));
    return {rows.columns + *start, rows.values + *start * block_values, start[1] - *start,
            rows.entries - *start};
  }

  // Rows are named in no order that a processor could foresee. So while one is used, this asks for
  // a later one in the list, and for the start of one after that.
  [[gnu::always_inline]] void prefetch(std::span<const std::int32_t> columns, std::size_t now,
                                       std::int64_t block_values) const {
    constexpr std::size_t lead = 8;
    const std::size_t last = columns.size() - 1;
    const auto own = [&](std::size_t i) {
      const std::int32_t column = columns[std::min(i, last)];
      return own_.starts + (left_.owns(column) ? column : 0);
    };
    __builtin_prefetch(own(now + 2 * lead));
    const std::int64_t first = *own(now + lead);
    __builtin_prefetch(own_.columns + first);
    __builtin_prefetch(own_.values + first * block_values);
    __builtin_prefetch(own_.values + first * block_values + 7);
  }

  LocalNumbering numbering;

 private:
  struct Rows {
    const std::int64_t* starts;
    const std::int32_t* columns;
    const double* values;
    std::int64_t entries;
  };

  const LocalNumbering& left_;
  Rows own_{};
  Rows fetched_{};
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

template <class Sum>
void append_row(Sum& row, std::int32_t all_rows, BlockMatrix& c) {
  const std::int64_t first = c.starts.back();
  make_room(c, first + row.columns().size(), all_rows);
  sort_columns(row.columns());
  std::int64_t entry = first;
  row.take([&](std::int32_t column, const double* block) {
    c.columns[entry] = column;
    std::copy_n(block, row.block_values(), c.values.data() + entry++ * row.block_values());
  });
  c.starts.push_back(entry);
}

// Collective. Calls rows.template operator()<Fine, Coarse>(), where those are the sizes of the two
// kinds of node, or 0 if they have no code of their own.
template <class Rows>
void fill_product(const Runtime& runtime, int fine, int coarse, BlockMatrix& c, const Rows& rows) {
  agree(runtime.comm(), [&] {
    reserve_large(c.starts, c.rows.of(runtime.comm().rank()).size() + 1);
    if (fine == 1 && coarse == 1) {
      rows.template operator()<1, 1>();
    } else if (fine == 3 && coarse == 3) {
      rows.template operator()<3, 3>();
    } else if (fine == 3 && coarse == 6) {
      rows.template operator()<3, 6>();
    } else if (fine == 6 && coarse == 6) {
      rows.template operator()<6, 6>();
    } else {
      rows.template operator()<0, 0>();
    }
    c.columns.resize(c.starts.back());
    c.values.resize(c.starts.back() * c.block_values());
  });
}

// Adds a block of `depth` columns times the row of b that columns[now] names.
template <int Depth, class Sum>
void add_times_row(Sum& sum, const double* block, int depth, const RightFactor& b,
                   std::span<const std::int32_t> columns, std::size_t now) {
  const std::int64_t size = (Depth > 0 ? Depth : depth) * sum.width();
  b.prefetch(columns, now, size);
  sum.template add<Depth>(block, depth, b.row(columns[now], size));
}

// These two add a row times b: one of a matrix, or one that they take from a sum.
template <int Depth, class Sum>
[[gnu::flatten]] void add_row_product(const BlockMatrix& a, std::int32_t row, const RightFactor& b,
                                      Sum& sum) {
  const std::int64_t size = a.block_values();
  for (std::int64_t e = a.starts[row], last = a.starts[row + 1]; e < last; ++e)
    add_times_row<Depth>(sum, &a.values[e * size], a.width, b, a.columns, e);
}

template <int Depth, class Left, class Sum>
[[gnu::flatten]] void add_row_product(Left& row, const RightFactor& b, Sum& sum) {
  row.take([&, columns = row.columns(), now = std::size_t{0}](std::int32_t /*column*/,
                                                              const double* block) mutable {
    add_times_row<Depth>(sum, block, static_cast<int>(row.width()), b, columns, now++);
  });
}

}  // namespace

BlockMatrix product(const Runtime& runtime, const BlockMatrix& a, const BlockMatrix& b) {
  const RightFactor right(runtime, a.numbering, b);
  BlockMatrix c{a.rows, b.cols, a.height, b.width};
  fill_product(runtime, a.height == a.width ? a.height : 0, b.width, c, [&]<int Fine, int Coarse> {
    c.numbering = right.numbering;
    RowSum<Fine, Coarse> sum(c.numbering, c.height, c.width);
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      add_row_product<Fine>(a, row, right, sum);
      append_row(sum, a.local_rows(), c);
    }
  });
  return c;
}

// A row of RA is multiplied by P as soon as it is made, so that matrix is never stored.
BlockMatrix galerkin_product(const Runtime& runtime, const BlockMatrix& r, const BlockMatrix& a,
                             const BlockMatrix& p) {
  const RightFactor middle(runtime, r.numbering, a);
  const RightFactor right(runtime, middle.numbering, p);
  BlockMatrix c{r.rows, p.cols, r.height, p.width};
  fill_product(runtime, a.height, p.width, c, [&]<int Fine, int Coarse> {
    c.numbering = right.numbering;
    RowSum<Coarse, Fine> ra(middle.numbering, r.height, a.width);
    RowSum<Coarse, Coarse> rap(c.numbering, c.height, c.width);
    for (std::int32_t row = 0; row < r.local_rows(); ++row) {
      add_row_product<Fine>(r, row, middle, ra);
      add_row_product<Fine>(ra, right, rap);
      append_row(rap, r.local_rows(), c);
    }
  });
  return c;
}

}  // namespace foxgrid::detail
