if(FOXGRID_HAVE_CUDA)
  foxgrid_add_executable(bench_cub bench_cub.cu)
  target_link_libraries(bench_cub PRIVATE foxgrid_cuda foxgrid_mpi)
  foxgrid_add_executable(bench_cublas bench_cublas.cpp)
  target_link_libraries(bench_cublas PRIVATE foxgrid foxgrid_mpi)
endif()
if(FOXGRID_GPU_TESTS)
  add_dependencies(gpu_check bench_cub bench_cublas foxgrid_cli)
endif()
# FOXGRID_GPU_TESTS alone builds only those, so that a GPU host needs none of the other peers.
if(NOT FOXGRID_BENCHMARKS)
  return()
endif()

pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc)
pkg_search_module(SCALAPACK REQUIRED IMPORTED_TARGET scalapack-openmpi scalapack)

foxgrid_add_executable(bench_cg bench_cg.cpp)
target_link_libraries(bench_cg PRIVATE foxgrid foxgrid_mpi PkgConfig::PETSC)

foxgrid_add_executable(bench_amg bench_amg.cpp)
target_link_libraries(bench_amg PRIVATE foxgrid foxgrid_mpi PkgConfig::PETSC)

foxgrid_add_executable(bench_read bench_read.cpp)
target_link_libraries(bench_read PRIVATE foxgrid foxgrid_mpi)

foxgrid_add_executable(bench_gemm bench_gemm.cpp)
target_link_libraries(bench_gemm PRIVATE foxgrid foxgrid_mpi foxgrid_cblas PkgConfig::SCALAPACK)

foxgrid_add_executable(bench_pgemm bench_pgemm.cpp)
target_link_libraries(bench_pgemm
  PRIVATE foxgrid_scalapack foxgrid_mpi foxgrid_cblas PkgConfig::SCALAPACK ${CMAKE_DL_LIBS})

find_package(TBB REQUIRED)
foxgrid_add_executable(bench_primitives bench_primitives.cpp)
target_link_libraries(bench_primitives PRIVATE foxgrid foxgrid_mpi OpenMP::OpenMP_CXX TBB::tbb)
