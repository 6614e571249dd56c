// SimGrid's values of MPI's constants, for a unit that includes the real MPI's header instead.
#pragma once

#include <vector>

// Each MPI's header gives these names its own meaning.
#define FOXGRID_PREDEFINED_HANDLES(each)                                                      \
  each(MPI_COMM_WORLD), each(MPI_COMM_NULL), each(MPI_REQUEST_NULL), each(MPI_ERRORS_RETURN), \
      each(MPI_BYTE), each(MPI_INT), each(MPI_INT64_T), each(MPI_UINT64_T), each(MPI_FLOAT),  \
      each(MPI_DOUBLE), each(MPI_LONG_DOUBLE), each(MPI_SUM), each(MPI_MIN), each(MPI_MAX),   \
      each(MPI_BOR)

namespace foxgrid::simulator {

struct SimgridStatus {
  int source;
  int tag;
  int rest[6];
};

struct SimgridConstants {
  std::vector<void*> handles;  // in the order of FOXGRID_PREDEFINED_HANDLES
  void* in_place;
  int any_source;
  int no_process;
  int undefined;
};

const SimgridConstants& simgrid_constants();

}  // namespace foxgrid::simulator
