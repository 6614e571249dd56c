foxgrid_add_library(foxgrid STATIC
  api/array_files.cpp
  api/context.cpp
  api/dense_matrix.cpp
  api/gemm.cpp
  api/input.cpp
  api/output.cpp
  api/primitives.cpp
  api/solver.cpp
  api/sparse_matrix.cpp
  dense/dense_operator.cpp
  dense/dense_system.cpp
  dense/fox.cpp
  dense/fox_plan.cpp
  dense/product_check.cpp
  dense/redistribute.cpp
  io/array_outputs.cpp
  io/array_source.cpp
  io/byte_stream.cpp
  io/decimal.cpp
  io/entry_source.cpp
  io/generators.cpp
  io/hdf5.cpp
  io/hdf5_array.cpp
  io/hdf5_writer.cpp
  io/item_types.cpp
  io/market_header.cpp
  io/market_reader.cpp
  io/market_writer.cpp
  io/mesh_matrices.cpp
  io/npy.cpp
  io/number_lines.cpp
  io/spool.cpp
  io/staged_file.cpp
  io/text_array.cpp
  io/text_rounds.cpp
  io/text_sink.cpp
  io/text_stream.cpp
  io/tokens.cpp
  primitives/benchmark.cpp
  primitives/comparison.cpp
  primitives/file_run.cpp
  primitives/groups.cpp
  primitives/partition_file.cpp
  primitives/partition_stream.cpp
  primitives/scan_file.cpp
  primitives/scan_stream.cpp
  solvers/driver.cpp
  solvers/host_vectors.cpp
  solvers/judge.cpp
  solvers/solve.cpp
  solvers/state.cpp
  solvers/system.cpp
  sparse/csr.cpp
  sparse/row_matrix.cpp
  sparse/sparse_operator.cpp
  sparse/sparse_system.cpp)
add_library(foxgrid::foxgrid ALIAS foxgrid)
target_include_directories(foxgrid PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_compile_definitions(foxgrid PRIVATE FOXGRID_VERSION="${PROJECT_VERSION}")
target_link_libraries(foxgrid
  PUBLIC MPI::MPI_CXX
  PRIVATE foxgrid_mpi HDF5::HDF5 ZLIB::ZLIB FastFloat::fast_float)

foxgrid_add_executable(foxgrid_cli
  cli/arguments.cpp
  cli/array_commands.cpp
  cli/gemm_command.cpp
  cli/main.cpp
  cli/progress.cpp
  cli/report.cpp
  cli/result.cpp
  cli/solve_command.cpp)
set_target_properties(foxgrid_cli PROPERTIES OUTPUT_NAME foxgrid)
target_link_libraries(foxgrid_cli PRIVATE foxgrid CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
