#include "sparse/row_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/host_lists.hpp"
#include "kernels/large_lists.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
void move_list(const Communicator& comm, std::vector<T>& list, const Split& from, const Split& to) {
  std::vector<T> moved;
  agree(comm, [&] { resize_large(moved, to.of(comm.rank()).size()); });
  resplit<T>(comm, from, list, to, moved);
  list = std::move(moved);
}

template <class T>
void move_rows(const Runtime& runtime, Csr<T>& csr, const Split& from, const Split& to) {
  const Communicator& comm = runtime.comm();
  const Split old_entries = Split::gather(comm, csr.starts.back());
  std::vector<std::int64_t>& lengths = csr.starts;
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  lengths.erase(lengths.begin());
  move_list(comm, lengths, from, to);
  agree(comm, [&] {
    lengths.insert(lengths.begin(), 0);
    runtime.host_lists().running_sum(lengths);
  });

  const Split new_entries = Split::gather(comm, csr.starts.back());
  move_list(comm, csr.columns, old_entries, new_entries);
  move_list(comm, csr.values, old_entries, new_entries);
}

}  // namespace

template <class T>
RowMatrix<T> number_columns(const Runtime& runtime, Csr<T> csr, const Split& rows,
                            const Split& cols) {
  RowMatrix<T> a;
  agree(runtime.comm(), [&] {
    a.split = rows;
    a.column_split = cols;
    a.numbering = LocalNumbering(runtime.host_lists(), cols.of(runtime.comm().rank()), csr.columns);
    resize_large(a.columns, csr.columns.size());
    std::transform(csr.columns.begin(), csr.columns.end(), a.columns.begin(),
                   [&](std::int64_t column) { return a.numbering.local(column); });
    a.starts = std::move(csr.starts);
    a.values = std::move(csr.values);
  });
  return a;
}

template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr) {
  const Split given = Split::gather(runtime.comm(), csr.rows());
  const Split balanced = balance_leaves(runtime.comm(), given, csr.starts);
  if (balanced != given) move_rows(runtime, csr, given, balanced);
  return number_columns(runtime, std::move(csr), balanced, balanced);
}

template <class T>
RowMatrix<T> with_splits(const Runtime& runtime, const RowMatrix<T>& a, const Split& rows,
                         const Split& cols) {
  Csr<T> csr;
  agree(runtime.comm(), [&] {
    csr = {a.starts, std::vector<std::int64_t>(a.columns.size()), a.values};
    std::transform(a.columns.begin(), a.columns.end(), csr.columns.begin(),
                   [&](std::int32_t column) { return a.numbering.global(column); });
  });
  if (rows != a.split) move_rows(runtime, csr, a.split, rows);
  return number_columns(runtime, std::move(csr), rows, cols);
}

template <class T>
Csr<T> assemble_rows(const Runtime& runtime, std::vector<Triplet<T>> entries, const Split& rows) {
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

template RowMatrix<float> number_columns(const Runtime&, Csr<float>, const Split&, const Split&);
template RowMatrix<float> distribute_rows(const Runtime&, Csr<float>);
template RowMatrix<float> with_splits(const Runtime&, const RowMatrix<float>&, const Split&,
                                      const Split&);
template Csr<float> assemble_rows(const Runtime&, std::vector<Triplet<float>>, const Split&);
template RowMatrix<double> number_columns(const Runtime&, Csr<double>, const Split&, const Split&);
template RowMatrix<double> distribute_rows(const Runtime&, Csr<double>);
template RowMatrix<double> with_splits(const Runtime&, const RowMatrix<double>&, const Split&,
                                       const Split&);
template Csr<double> assemble_rows(const Runtime&, std::vector<Triplet<double>>, const Split&);

}  // namespace foxgrid::detail
