#include "simgrid_constants.hpp"

#include <smpi/smpi.h>

#include <cstddef>

namespace foxgrid::simulator {

static_assert(sizeof(MPI_Status) <= sizeof(SimgridStatus) &&
              offsetof(MPI_Status, MPI_SOURCE) == offsetof(SimgridStatus, source) &&
              offsetof(MPI_Status, MPI_TAG) == offsetof(SimgridStatus, tag));

const SimgridConstants& simgrid_constants() {
  static const SimgridConstants constants{
      .handles = {FOXGRID_PREDEFINED_HANDLES(static_cast<void*>)},
      .in_place = MPI_IN_PLACE,  // NOLINT(performance-no-int-to-ptr)
      .any_source = MPI_ANY_SOURCE,
      .no_process = MPI_PROC_NULL,
      .undefined = MPI_UNDEFINED};
  return constants;
}

}  // namespace foxgrid::simulator
