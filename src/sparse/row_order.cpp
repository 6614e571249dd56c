#include "sparse/row_order.hpp"

#include <numeric>
#include <utility>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/key_ranks.hpp"

namespace foxgrid::detail {
namespace {

// The system clears a fresh page when it is first touched, so the threads share that.
template <class V>
void resize_on_threads(const HostLists& lists, std::vector<V>& list, std::int64_t count) {
  constexpr std::int64_t page = 4096;
  const std::int64_t bytes = count * std::int64_t{sizeof(V)};
  reserve_large(list, count);
  if (list.empty() && lists.threads() > 1) {
    lists.share(bytes / page, bytes, [room = reinterpret_cast<char*>(list.data())](Range pages) {
      for (std::int64_t i = pages.first; i < pages.last; ++i) room[i * page] = 0;
    });
  }
  list.resize(count);
}

// Finds the order of one row's columns after another's.
class RowSorter {
 public:
  // The indices of the keys, from that of the least. The last row's often serve again, in a grid or
  // within a node.
  const std::int32_t* order_of(std::span<const std::int32_t> keys) {
    const std::int64_t count = std::ssize(keys);
    const auto falls = [&](std::int32_t i, std::int32_t j) { return keys[i] > keys[j]; };
    if (count == count_ &&
        std::adjacent_find(order_.data(), order_.data() + count, falls) == order_.data() + count)
      return order_.data();
    count_ = count;
    if (std::ssize(order_) < count) order_.resize(count);
    bool is_in_threes = count % 3 == 0;
    for (std::int64_t i = 0; is_in_threes && i < count; i += 3)
      is_in_threes = keys[i + 1] == keys[i] + 1 && keys[i + 2] == keys[i] + 2;
    is_in_threes ? sort_runs<3>(keys) : sort_runs<1>(keys);
    return order_.data();
  }

 private:
  template <int Run>
  void sort_runs(std::span<const std::int32_t> keys) {
    const auto runs = static_cast<std::int32_t>(keys.size() / Run);
    std::int32_t* const heads = ranks_.keys(runs);
    for (std::int64_t i = 0; i < runs; ++i) heads[i] = keys[i * Run];
    const std::int32_t* const ranks = ranks_.ranks();
    for (std::int32_t i = 0; i < runs; ++i) {
      for (int k = 0; k < Run; ++k) order_[ranks[i] * Run + k] = i * Run + k;
    }
  }

  KeyRanks ranks_;
  std::vector<std::int32_t> order_;
  std::int64_t count_ = 0;
};

// Whole rows go straight to their new owners. `Index` holds any global column.
template <class T, class Index>
class Permutation {
 public:
  Permutation(const Runtime& runtime, const RowMatrix<T>& a,
              const std::vector<std::int64_t>& targets)
      : comm_(runtime.comm()),
        lists_(runtime.host_lists()),
        host_(runtime.host_site().device),
        a_(a) {
    agree(comm_, [&] {
      renamed_ = {a.numbering, 0};
      std::copy(targets.begin(), targets.end(), &renamed_[0]);
    });
    renamed_.fill(comm_, HaloPlan(runtime, a.partition, a.numbering));
  }

  // Without `may_balance`, the result is split as `rows` says.
  RowMatrix<T> run(const std::optional<RowPartition>& rows, bool may_balance) {
    RowPartition& split = result_.partition =
        rows ? *rows : even_leaves(a_.partition.total(), comm_.size());
    count_entries();
    if (may_balance && !(rows && is_within_a_leaf_of_balance())) {
      const RowPartition first = std::exchange(split, balance_leaves(comm_, split, result_.starts));
      if (split != first) count_entries();
    }
    result_.column_partition = split;
    send_rows();
    agree(comm_, [&] { fill(); });
    return std::move(result_);
  }

 private:
  struct Head {
    Index row;
    Index length;
  };

  // A thread's scratch.
  struct Worker {
    RowSorter sorter;
    std::vector<std::int32_t> keys;
  };

  [[nodiscard]] Head head_of(std::int32_t row) const {
    return {renamed_[row], static_cast<Index>(a_.starts[row + 1] - a_.starts[row])};
  }

  [[nodiscard]] Mail<std::int32_t> leaving_rows() const {
    std::vector<std::int32_t> leaving;
    for (std::int32_t row = 0; comm_.size() > 1 && row < a_.local_rows(); ++row) {
      if (!own_.contains(renamed_[row])) leaving.push_back(row);
    }
    return address(std::span<const std::int32_t>(leaving), comm_.size(),
                   [&](std::int32_t row) { return result_.partition.owner(renamed_[row]); });
  }

  // Calls body(old row, new row), both local, on the threads.
  template <class Body>
  void each_staying(const Body& body) const {
    lists_.share(a_.local_rows(), std::int64_t{20} * a_.local_rows(), [&](Range some) {
      for (auto row = static_cast<std::int32_t>(some.first); row < some.last; ++row) {
        if (own_.contains(renamed_[row])) body(row, renamed_[row] - own_.first);
      }
    });
  }

  // Collective. Makes the result's starts for its present partition.
  void count_entries() {
    own_ = result_.partition.of(comm_.rank());
    std::vector<std::int64_t>& starts = result_.starts;
    Mail<Head> heads;
    agree(comm_, [&] {
      leaving_ = leaving_rows();
      heads.parcels = leaving_.parcels;
      heads.items.reserve(leaving_.items.size());
      for (const std::int32_t row : leaving_.items) heads.items.push_back(head_of(row));
      resize_on_threads(lists_, starts, own_.size() + 1);
      each_staying([&](std::int32_t row, auto to) { starts[to + 1] = head_of(row).length; });
    });
    heads_ = deliver(comm_, std::move(heads));
    for (const Head& head : heads_.items) starts[head.row - own_.first + 1] = head.length;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }

  [[nodiscard]] bool is_within_a_leaf_of_balance() const {
    const std::int64_t weight = result_.starts.back() + row_weight * own_.size();
    const std::int64_t total = comm_.reduced(weight, MPI_SUM);
    const std::int64_t rows = a_.partition.total();
    const std::int64_t leaf = total / ceil_div(rows, leaf_length_for(rows));
    return !comm_.any(weight > total / comm_.size() + std::max(leaf * 5 / 4, weight / 100));
  }

  // The values that leave are packed where the result's will be, since fresh memory is slow.
  void send_rows() {
    std::vector<std::int64_t> packed{0};  // the starts of the rows that leave
    std::vector<std::int64_t> arrived{0};
    Buffer<Index> columns;
    agree(comm_, [&] {
      for (const std::int32_t row : leaving_.items)
        packed.push_back(packed.back() + head_of(row).length);
      columns = {host_, packed.back()};
      resize_on_threads(lists_, result_.values, std::max(packed.back(), result_.starts.back()));
      pack(packed, columns.span().data(), result_.values.data());

      resize_on_threads(lists_, sources_, own_.size());
      each_staying([&](std::int32_t row, std::int64_t to) { sources_[to] = a_.starts[row]; });
      for (const Head& head : heads_.items) {
        sources_[head.row - own_.first] = ~arrived.back();
        arrived.push_back(arrived.back() + head.length);
      }
      columns_ = {host_, arrived.back()};
      values_ = {host_, arrived.back()};
    });
    std::vector<Outgoing> sends;
    std::vector<Incoming> receives;
    const auto post = [](auto& list, const Parcel& rows, const std::vector<std::int64_t>& starts,
                         auto* items) {
      const std::span part(items + starts[rows.items.first], items + starts[rows.items.last]);
      if (!part.empty()) list.push_back({rows.rank, std::as_writable_bytes(part)});
    };
    for (const Parcel& to : leaving_.parcels) {
      post(sends, to, packed, columns.span().data());
      post(sends, to, packed, result_.values.data());
    }
    for (const Parcel& from : heads_.parcels) {
      post(receives, from, arrived, columns_.span().data());
      post(receives, from, arrived, values_.span().data());
    }
    comm_.exchange(sends, receives);
  }

  void pack(const std::vector<std::int64_t>& starts, Index* columns, T* values) const {
    lists_.share(std::ssize(leaving_.items), 24 * starts.back(), [&](Range some) {
      const Index* const renamed = &renamed_[0];
      for (std::int64_t i = some.first; i < some.last; ++i) {
        const std::int64_t from = a_.starts[leaving_.items[i]] - starts[i];
        for (std::int64_t e = starts[i], last = starts[i + 1]; e < last; ++e) {
          columns[e] = renamed[a_.columns[from + e]];
          values[e] = a_.values[from + e];
        }
      }
    });
  }

  // Calls body(i, global column) for the entries of a new row, and returns their values.
  template <class Body>
  const T* read_row(std::int64_t row, const Body& body) const {
    const std::int64_t length = result_.starts[row + 1] - result_.starts[row];
    if (const std::int64_t first = sources_[row]; first >= 0) {
      const Index* const renamed = &renamed_[0];
      const std::int32_t* const columns = a_.columns.data() + first;
      for (std::int64_t i = 0; i < length; ++i) body(i, renamed[columns[i]]);
      return a_.values.data() + first;
    }
    const Index* const columns = columns_.span().data() + ~sources_[row];
    for (std::int64_t i = 0; i < length; ++i) body(i, columns[i]);
    return values_.span().data() + ~sources_[row];
  }

  [[gnu::always_inline]] void prefetch_row(std::int64_t row) const {
    const std::int64_t first = sources_[row];
    const T* values = first >= 0 ? a_.values.data() + first : values_.span().data() + ~first;
    __builtin_prefetch(first >= 0 ? static_cast<const void*>(a_.columns.data() + first)
                                  : columns_.span().data() + ~first);
    __builtin_prefetch(values);
    __builtin_prefetch(values + 64 / sizeof(T));
  }

  // Unless `accepts` says no once it has the local columns.
  template <class LocalOf, class Accepts>
  void write_row(Worker& worker, std::int64_t row, const LocalOf& local_of,
                 const Accepts& accepts) {
    const std::int64_t first = result_.starts[row];
    const std::int64_t length = result_.starts[row + 1] - first;
    if (std::ssize(worker.keys) < length) worker.keys.resize(length);
    std::int32_t* const keys = worker.keys.data();
    const T* const values =
        read_row(row, [&](std::int64_t i, Index column) { keys[i] = local_of(column); });
    if (!accepts()) return;
    const std::int32_t* const order = worker.sorter.order_of({keys, keys + length});
    std::int32_t* const to_columns = result_.columns.data() + first;
    T* const to_values = result_.values.data() + first;
    for (std::int64_t i = 0; i < length; ++i) {
      to_columns[i] = keys[order[i]];
      to_values[i] = values[order[i]];
    }
  }

  // The few rows that have ghosts wait until those are all known.
  void fill() {
    resize_on_threads(lists_, result_.columns, result_.starts.back());
    result_.values.resize(result_.starts.back());
    const std::int64_t bytes = 24 * result_.starts.back();
    std::vector<std::vector<std::int32_t>> put_off(lists_.threads());
    lists_.on_threads(bytes, [&](int thread, int threads) {
      constexpr std::int64_t ahead = 8;
      const Range rows = even_share(own_.size(), thread, threads);
      const auto first = static_cast<Index>(own_.first);
      Worker worker;
      for (std::int64_t row = rows.first; row < rows.last; ++row) {
        if (row + ahead < rows.last) prefetch_row(row + ahead);
        std::make_unsigned_t<Index> highest = 0;
        const auto local_of = [&](Index column) {
          highest = std::max<decltype(highest)>(highest, column - first);
          return static_cast<std::int32_t>(column - first);
        };
        write_row(worker, row, local_of, [&] {
          if (std::cmp_less(highest, own_.size())) return true;
          put_off[thread].push_back(static_cast<std::int32_t>(row));
          return false;
        });
      }
    });

    std::vector<std::int32_t> rows;
    for (const auto& of_thread : put_off)
      rows.insert(rows.end(), of_thread.begin(), of_thread.end());
    std::vector<std::int64_t> ghosts;
    for (const std::int32_t row : rows) {
      read_row(row, [&](std::int64_t /*i*/, Index column) {
        if (!own_.contains(column)) ghosts.push_back(column);
      });
    }
    result_.numbering = LocalNumbering(lists_, own_, ghosts);
    lists_.share(std::ssize(rows), 100 * std::ssize(ghosts), [&](Range some) {
      Worker worker;
      const auto local_of = [&](Index column) { return result_.numbering.local(column); };
      for (std::int64_t i = some.first; i < some.last; ++i)
        write_row(worker, rows[i], local_of, [] { return true; });
    });
  }

  const Communicator& comm_;
  HostLists lists_;
  Device& host_;
  const RowMatrix<T>& a_;
  WithGhosts<Index> renamed_;
  Range own_;
  Mail<std::int32_t> leaving_;
  Mail<Head> heads_;  // these three have come from other ranks
  Buffer<Index> columns_;
  Buffer<T> values_;
  // Each new row's first entry in `a_`, or the complement of that among those that have come.
  std::vector<std::int64_t> sources_;
  RowMatrix<T> result_;
};

template <class T>
RowMatrix<T> permute(const Runtime& runtime, const RowMatrix<T>& a,
                     const std::vector<std::int64_t>& targets,
                     const std::optional<RowPartition>& rows, bool may_balance) {
  if (a.partition.total() <= INT32_MAX)
    return Permutation<T, std::int32_t>(runtime, a, targets).run(rows, may_balance);
  return Permutation<T, std::int64_t>(runtime, a, targets).run(rows, may_balance);
}

}  // namespace

template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a,
                      const std::vector<std::int64_t>& targets,
                      const std::optional<RowPartition>& rows) {
  return permute(runtime, a, targets, rows, !rows);
}

template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a, const NewOrder& order) {
  return permute(runtime, a, order.targets, order.parts, true);
}

template RowMatrix<float> permuted(const Runtime&, const RowMatrix<float>&, const NewOrder&);
template RowMatrix<double> permuted(const Runtime&, const RowMatrix<double>&, const NewOrder&);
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
  if (user_rows == given_) return *plan_;
  return {*comm_, rows_, ScatterPlan(*comm_, given_, user_rows).forward<std::int64_t>(targets_)};
}

}  // namespace foxgrid::detail
