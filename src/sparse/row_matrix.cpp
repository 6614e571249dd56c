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

}  // namespace

template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr) {
  const Communicator& comm = runtime.comm();
  const Split given = Split::gather(comm, csr.rows());
  RowMatrix<T> a;
  a.split = balance_leaves(comm, given, csr.starts);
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

template RowMatrix<float> distribute_rows(const Runtime&, Csr<float>);
template RowMatrix<double> distribute_rows(const Runtime&, Csr<double>);

}  // namespace foxgrid::detail
