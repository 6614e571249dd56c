#include "sparse/row_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "sparse/local_columns.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
void move_list(const Communicator& comm, std::vector<T>& list, const RowPartition& from,
               const RowPartition& to) {
  std::vector<T> moved;
  agree(comm, [&] { resize_large(moved, to.of(comm.rank()).size()); });
  repartition<T>(comm, from, list, to, moved);
  list = std::move(moved);
}

template <class T>
void move_rows(const Runtime& runtime, Csr<T>& csr, const RowPartition& from,
               const RowPartition& to) {
  const Communicator& comm = runtime.comm();
  const RowPartition old_entries = RowPartition::gather(comm, csr.starts.back());
  std::vector<std::int64_t>& lengths = csr.starts;
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  lengths.erase(lengths.begin());
  move_list(comm, lengths, from, to);
  agree(comm, [&] {
    lengths.insert(lengths.begin(), 0);
    runtime.host_lists().running_sum(lengths);
  });

  const RowPartition new_entries = RowPartition::gather(comm, csr.starts.back());
  move_list(comm, csr.columns, old_entries, new_entries);
  move_list(comm, csr.values, old_entries, new_entries);
}

}  // namespace

RowMatrix<double> numbered_entries(const Communicator& comm, const RowPattern& a) {
  const Range own = partition_of_entries(comm, a).of(comm.rank());
  RowMatrix<double> numbered;
  agree(comm, [&] { numbered = {a, std::vector<double>(own.size())}; });
  std::iota(numbered.values.begin(), numbered.values.end(), static_cast<double>(own.first));
  return numbered;
}

template <class T>
RowMatrix<T> number_columns(const Runtime& runtime, Csr<T> csr, const RowPartition& rows,
                            const RowPartition& cols) {
  RowMatrix<T> a;
  agree(runtime.comm(), [&] {
    a.partition = rows;
    a.column_partition = cols;
    a.numbering = LocalNumbering(runtime.host_lists(), cols.of(runtime.comm().rank()), csr.columns);
    resize_large(a.columns, csr.columns.size());
    to_local(runtime.host_lists(), a.numbering, cols.of(runtime.comm().rank()), cols.total(),
             csr.columns, a.columns);
    a.starts = std::move(csr.starts);
    a.values = std::move(csr.values);
  });
  return a;
}

template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr) {
  const RowPartition given = RowPartition::gather(runtime.comm(), csr.rows());
  const RowPartition balanced = balance_leaves(runtime.comm(), given, csr.starts);
  if (balanced != given) move_rows(runtime, csr, given, balanced);
  return number_columns(runtime, std::move(csr), balanced, balanced);
}

template <class T>
RowMatrix<T> with_splits(const Runtime& runtime, const RowMatrix<T>& a, const RowPartition& rows,
                         const RowPartition& cols) {
  Csr<T> csr;
  agree(runtime.comm(), [&] {
    csr = {a.starts, std::vector<std::int64_t>(a.columns.size()), a.values};
    std::transform(a.columns.begin(), a.columns.end(), csr.columns.begin(),
                   [&](std::int32_t column) { return a.numbering.global(column); });
  });
  if (rows != a.partition) move_rows(runtime, csr, a.partition, rows);
  return number_columns(runtime, std::move(csr), rows, cols);
}

template <class T>
Csr<T> assemble_rows(const Runtime& runtime, std::vector<Triplet<T>> entries,
                     const RowPartition& rows) {
  const Communicator& comm = runtime.comm();
  entries =
      deliver(comm, entries, [&](const Triplet<T>& entry) { return rows.owner(entry.row); }).items;
  const Range own = rows.of(comm.rank());
  Csr<T> csr;
  agree(comm, [&] {
    csr = {std::vector<std::int64_t>(own.size() + 1), std::vector<std::int64_t>(entries.size()),
           std::vector<T>(entries.size())};
    for (const Triplet<T>& entry : entries) ++csr.starts[entry.row - own.first + 1];
    runtime.host_lists().running_sum(csr.starts);
    std::vector<std::int64_t> next = csr.starts;
    for (const Triplet<T>& entry : entries) {
      const std::int64_t place = next[entry.row - own.first]++;
      csr.columns[place] = entry.col;
      csr.values[place] = entry.value;
    }
    sort_and_merge(runtime.host_lists(), csr);
  });
  return csr;
}

template RowMatrix<float> number_columns(const Runtime&, Csr<float>, const RowPartition&,
                                         const RowPartition&);
template RowMatrix<float> distribute_rows(const Runtime&, Csr<float>);
template RowMatrix<float> with_splits(const Runtime&, const RowMatrix<float>&, const RowPartition&,
                                      const RowPartition&);
template Csr<float> assemble_rows(const Runtime&, std::vector<Triplet<float>>, const RowPartition&);
template RowMatrix<double> number_columns(const Runtime&, Csr<double>, const RowPartition&,
                                          const RowPartition&);
template RowMatrix<double> distribute_rows(const Runtime&, Csr<double>);
template RowMatrix<double> with_splits(const Runtime&, const RowMatrix<double>&,
                                       const RowPartition&, const RowPartition&);
template Csr<double> assemble_rows(const Runtime&, std::vector<Triplet<double>>,
                                   const RowPartition&);

}  // namespace foxgrid::detail
