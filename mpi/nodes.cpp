#include "mpi/nodes.hpp"

namespace foxgrid::detail {
namespace {

int ranks_per_node_key() {
  static const int key = [] {
    const auto release = [](MPI_Comm /*comm*/, int /*key*/, void* ranks, void* /*extra*/) {
      delete static_cast<int*>(ranks);
      return MPI_SUCCESS;
    };
    int made = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &made, nullptr));
    return made;
  }();
  return key;
}

}  // namespace

int ranks_per_node(const Communicator& comm) {
  if (comm.size() == 1) return 1;
  void* kept = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(comm.get(), ranks_per_node_key(), &kept, &found));
  if (found != 0) return *static_cast<int*>(kept);

  const Meter before = comm.meter();  // a call must count the same whether or not it is the first
  const bool is_on_first_node = comm.split_by_node().any(comm.rank() == 0);
  const int ranks = comm.reduced(is_on_first_node ? comm.size() : comm.rank(), MPI_MIN);
  comm.meter() = before;
  assume_ranks_per_node(comm, ranks);
  return ranks;
}

void assume_ranks_per_node(const Communicator& comm, int ranks) {
  check_mpi(MPI_Comm_set_attr(comm.get(), ranks_per_node_key(), new int(ranks)));
}

}  // namespace foxgrid::detail
