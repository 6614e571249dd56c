#include "sparse/row_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/host_lists.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
void move_list(const Communicator& comm, std::vector<T>& list, const Split& from, const Split& to) {
  std::vector<T> moved;
  agree(comm, [&] { moved.resize(to.of(comm.rank()).size()); });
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

template <class T>
RowMatrix<T> rows_in_split(const Runtime& runtime, Csr<T> csr, const Split& given, Split wanted) {
  const Communicator& comm = runtime.comm();
  RowMatrix<T> a;
  a.split = std::move(wanted);
  if (a.split != given) move_rows(runtime, csr, given, a.split);
  agree(comm, [&] {
    const Range own = a.split.of(comm.rank());
    a.numbering = LocalNumbering(runtime.host_lists(), own, csr.columns);
    a.columns.resize(csr.columns.size());
    std::transform(csr.columns.begin(), csr.columns.end(), a.columns.begin(),
                   [&](std::int64_t column) { return a.numbering.local(column); });
    a.starts = std::move(csr.starts);
    a.values = std::move(csr.values);
  });
  return a;
}

}  // namespace

template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr) {
  const Split given = Split::gather(runtime.comm(), csr.rows());
  Split balanced = balance_leaves(runtime.comm(), given, csr.starts);
  return rows_in_split(runtime, std::move(csr), given, std::move(balanced));
}

template <class T>
RowMatrix<T> gather_rows(const Runtime& runtime, const RowMatrix<T>& a) {
  const Communicator& comm = runtime.comm();
  Csr<T> csr;
  agree(comm, [&] {
    csr = {a.starts, std::vector<std::int64_t>(a.columns.size()), a.values};
    std::transform(a.columns.begin(), a.columns.end(), csr.columns.begin(),
                   [&](std::int32_t column) { return a.numbering.global(column); });
  });
  return rows_in_split(runtime, std::move(csr), a.split,
                       Split::gather(comm, comm.rank() == 0 ? a.split.total() : 0));
}

template RowMatrix<float> gather_rows(const Runtime&, const RowMatrix<float>&);
template RowMatrix<double> gather_rows(const Runtime&, const RowMatrix<double>&);
template RowMatrix<float> distribute_rows(const Runtime&, Csr<float>);
template RowMatrix<double> distribute_rows(const Runtime&, Csr<double>);

}  // namespace foxgrid::detail
