#include "sparse/row_order.hpp"

#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/key_ranks.hpp"

namespace foxgrid::detail {
namespace {

// Whole rows go straight to their new owners. `Index` holds any global column.
template <class T, class Index>
class Permutation {
 public:
  Permutation(const Runtime& runtime, const RowMatrix<T>& a,
              const std::vector<std::int64_t>& targets)
      : runtime_(runtime), comm_(runtime.comm()), a_(a) {
    agree(comm_, [&] {
      renamed_ = {a.numbering, 0};
      std::copy(targets.begin(), targets.end(), &renamed_[0]);
    });
    renamed_.fill(comm_, HaloPlan(runtime, a.partition, a.numbering));
  }

  RowMatrix<T> run(const std::optional<RowPartition>& rows) {
    result_.partition = result_.column_partition = rows ? *rows : balanced_rows();
    own_ = result_.partition.of(comm_.rank());
    send_rows();
    agree(comm_, [&] { fill(); });
    return std::move(result_);
  }

 private:
  struct Head {
    Index row;
    Index length;
  };

  [[nodiscard]] Head head_of(std::int32_t row) const {
    return {renamed_[row], static_cast<Index>(a_.starts[row + 1] - a_.starts[row])};
  }

  RowPartition balanced_rows() const {
    const RowPartition even = even_leaves(a_.partition.total(), comm_.size());
    const Range own = even.of(comm_.rank());
    std::vector<Head> heads;
    std::vector<std::int64_t> starts;
    agree(comm_, [&] {
      starts.resize(own.size() + 1);
      heads.reserve(a_.local_rows());
      for (std::int32_t row = 0; row < a_.local_rows(); ++row) heads.push_back(head_of(row));
    });
    for (const Head& head :
         deliver(comm_, heads, [&](const Head& of) { return even.owner(of.row); }).items)
      starts[head.row - own.first + 1] = head.length;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return balance_leaves(comm_, even, starts);
  }

  void send_rows() {
    Mail<Head> heads;
    Mail<Index> columns;
    Mail<T> values;
    agree(comm_, [&] {
      std::vector<std::int32_t> leaving;
      std::int64_t count = 0;
      for (std::int32_t row = 0; row < a_.local_rows(); ++row) {
        (own_.contains(renamed_[row]) ? staying_ : leaving).push_back(row);
        count += own_.contains(renamed_[row]) ? 0 : head_of(row).length;
      }
      const Mail<std::int32_t> by_rank =
          address(std::span<const std::int32_t>(leaving), comm_.size(),
                  [&](std::int32_t row) { return result_.partition.owner(renamed_[row]); });
      reserve_large(columns.items, count);
      reserve_large(values.items, count);
      for (const Parcel& parcel : by_rank.parcels) {
        for (const std::int32_t row : by_rank.contents(parcel)) {
          heads.items.push_back(head_of(row));
          for (std::int64_t e = a_.starts[row], last = a_.starts[row + 1]; e < last; ++e) {
            columns.items.push_back(renamed_[a_.columns[e]]);
            values.items.push_back(a_.values[e]);
          }
        }
        heads.close_parcel(parcel.rank);
        columns.close_parcel(parcel.rank);
        values.close_parcel(parcel.rank);
      }
    });
    heads_ = deliver(comm_, std::move(heads)).items;
    columns_ = deliver(comm_, std::move(columns)).items;
    values_ = deliver(comm_, std::move(values)).items;
  }

  // Calls body(head, column_of(i), values) for each row that this rank gets.
  template <class Body>
  void each_row(const Body& body) const {
    for (const std::int32_t row : staying_) {
      const std::int32_t* const columns = a_.columns.data() + a_.starts[row];
      body(
          head_of(row), [&](std::int64_t i) { return renamed_[columns[i]]; },
          a_.values.data() + a_.starts[row]);
    }
    std::int64_t first = 0;
    for (const Head& head : heads_) {
      body(
          head, [&](std::int64_t i) { return columns_[first + i]; }, values_.data() + first);
      first += head.length;
    }
  }

  void fill() {
    std::vector<std::int64_t>& starts = result_.starts;
    starts.resize(own_.size() + 1);
    std::vector<std::int64_t> ghosts;
    each_row([&](Head head, const auto& column_of, const T* /*values*/) {
      starts[head.row - own_.first + 1] = head.length;
      for (std::int64_t i = 0; comm_.size() > 1 && i < head.length; ++i) {
        if (!own_.contains(column_of(i))) ghosts.push_back(column_of(i));
      }
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    result_.numbering = LocalNumbering(runtime_.host_lists(), own_, ghosts);
    resize_large(result_.columns, starts.back());
    resize_large(result_.values, starts.back());
    KeyRanks sorter;
    each_row([&](Head head, const auto& column_of, const T* values) {
      std::int32_t* const keys = sorter.keys(head.length);
      for (std::int64_t i = 0; i < head.length; ++i)
        keys[i] = result_.numbering.local(column_of(i));
      const std::int32_t* const ranks = sorter.ranks();
      const std::int64_t first = starts[head.row - own_.first];
      for (std::int64_t i = 0; i < head.length; ++i) {
        result_.columns[first + ranks[i]] = keys[i];
        result_.values[first + ranks[i]] = values[i];
      }
    });
  }

  const Runtime& runtime_;
  const Communicator& comm_;
  const RowMatrix<T>& a_;
  WithGhosts<Index> renamed_;
  Range own_;
  std::vector<std::int32_t> staying_;
  std::vector<Head> heads_;  // these three have come from other ranks
  std::vector<Index> columns_;
  std::vector<T> values_;
  RowMatrix<T> result_;
};

}  // namespace

template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a,
                      const std::vector<std::int64_t>& targets,
                      const std::optional<RowPartition>& rows) {
  if (a.partition.total() <= INT32_MAX)
    return Permutation<T, std::int32_t>(runtime, a, targets).run(rows);
  return Permutation<T, std::int64_t>(runtime, a, targets).run(rows);
}

template RowMatrix<float> permuted(const Runtime&, const RowMatrix<float>&,
                                   const std::vector<std::int64_t>&,
                                   const std::optional<RowPartition>&);
template RowMatrix<double> permuted(const Runtime&, const RowMatrix<double>&,
                                    const std::vector<std::int64_t>&,
                                    const std::optional<RowPartition>&);

RowOrder::RowOrder(const Communicator& comm, RowPartition given, std::vector<std::int64_t> targets,
                   RowPartition rows)
    : comm_(&comm),
      given_(std::move(given)),
      rows_(std::move(rows)),
      targets_(std::move(targets)),
      plan_(std::in_place, comm, rows_, targets_) {}

std::vector<std::int64_t> RowOrder::user_rows() const {
  return to_solver(own_numbers(*comm_, given_));
}

ScatterPlan RowOrder::plan_to(std::span<const std::int64_t> user_rows) const {
  if (is_natural()) return {*comm_, rows_, user_rows};
  return {*comm_, rows_, ScatterPlan(*comm_, given_, user_rows).forward<std::int64_t>(targets_)};
}

ScatterPlan RowOrder::plan_to(const RowPartition& user_rows) const {
  if (is_natural()) return {*comm_, rows_, user_rows};
  return {*comm_, rows_, ScatterPlan(*comm_, given_, user_rows).forward<std::int64_t>(targets_)};
}

}  // namespace foxgrid::detail
