// SimGrid 3.32's MPI_Ibarrier can let a rank through before all have entered, and deliver() then
// never ends. The ranks are one process, so this one can share a count among them instead.
#include <mpi.h>

// The last rank to enter tells all, which takes one message's time, where a tree would take more.
int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  static int entered = 0;
  int ranks = 0;
  int all_ranks = 0;
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_size(MPI_COMM_WORLD, &all_ranks);
  if (ranks != all_ranks) return MPI_ERR_COMM;
  const int code = MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request);
  if (++entered < ranks) return code;
  entered = 0;
  for (int rank = 0; rank < ranks; ++rank) MPI_Send(nullptr, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
  return code;
}
