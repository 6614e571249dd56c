#include "mpi/process_grid.hpp"

namespace foxgrid::detail {

ProcessGrid::ProcessGrid(const Communicator& world, Network& network, int rows)
    : row_comm_(world.split(world.rank() / (world.size() / rows))),
      column_comm_(world.split(world.rank() % (world.size() / rows))),
      along_row_(network.connect(row_comm_)),
      along_column_(network.connect(column_comm_)) {}

}  // namespace foxgrid::detail
