foxgrid_add_library(foxgrid_mpi STATIC
  agreement.cpp
  communicator.cpp
  delivery.cpp
  halo.cpp
  mpi_transport.cpp
  process_grid.cpp
  runtime.cpp
  split.cpp
  transport.cpp)
target_link_libraries(foxgrid_mpi PUBLIC foxgrid_kernels MPI::MPI_CXX PRIVATE foxgrid_gpu_back_end)
