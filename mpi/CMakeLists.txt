foxgrid_add_library(foxgrid_mpi STATIC
  agreement.cpp
  communicator.cpp
  delivery.cpp
  gpu_network.cpp
  halo.cpp
  mpi_transport.cpp
  nodes.cpp
  own_gpu.cpp
  process_grid.cpp
  ranking.cpp
  request_queue.cpp
  ring_bench.cpp
  row_partition.cpp
  runtime.cpp
  runtime_choices.cpp
  scatter.cpp
  staged_network.cpp
  transport.cpp)
target_link_libraries(foxgrid_mpi
  PUBLIC foxgrid_kernels MPI::MPI_CXX
  PRIVATE foxgrid_gpu_back_end foxgrid_shared_library ${CMAKE_DL_LIBS})

if(FOXGRID_HAVE_NCCL)
  target_sources(foxgrid_mpi PRIVATE nccl_network.cpp)
  target_include_directories(foxgrid_mpi SYSTEM PRIVATE ${FOXGRID_NCCL_INCLUDE_DIRS})
else()
  target_sources(foxgrid_mpi PRIVATE no_nccl.cpp)
endif()
