if(FOXGRID_HAVE_CUDA)
  foxgrid_add_executable(bench_cub bench_cub.cu)
  target_link_libraries(bench_cub PRIVATE foxgrid_cuda foxgrid_mpi)
  foxgrid_add_executable(bench_cublas bench_cublas.cpp)
  target_link_libraries(bench_cublas PRIVATE foxgrid foxgrid_mpi)
  foxgrid_add_executable(bench_tuning bench_tuning.cpp)
  target_link_libraries(bench_tuning PRIVATE foxgrid foxgrid_mpi)
  target_compile_options(bench_tuning PRIVATE -O1)
endif()
if(FOXGRID_GPU_TESTS)
  add_dependencies(gpu_check bench_cub bench_cublas bench_tuning foxgrid_cli)
endif()
# FOXGRID_GPU_TESTS alone builds only those, so that a GPU host needs none of the other peers.
if(NOT FOXGRID_BENCHMARKS)
  return()
endif()

pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc)
pkg_search_module(SCALAPACK REQUIRED IMPORTED_TARGET scalapack-openmpi scalapack)

foreach(name amg cg factor inputs krylov small steps)
  foxgrid_add_executable(bench_${name} bench_${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE foxgrid foxgrid_mpi PkgConfig::PETSC)
  target_compile_options(bench_${name} PRIVATE -O1)  # all that they time is in the libraries
endforeach()

foxgrid_add_executable(petsc_solve petsc_solve.cpp)
target_link_libraries(petsc_solve PRIVATE MPI::MPI_CXX PkgConfig::PETSC)

foxgrid_add_executable(bench_kernels bench_kernels.cpp)
target_link_libraries(bench_kernels PRIVATE foxgrid foxgrid_mpi OpenMP::OpenMP_CXX)

foxgrid_add_executable(bench_read bench_read.cpp)
target_link_libraries(bench_read PRIVATE foxgrid foxgrid_mpi)

foxgrid_add_executable(bench_setup bench_setup.cpp)
target_link_libraries(bench_setup PRIVATE foxgrid foxgrid_mpi)
target_compile_options(bench_setup PRIVATE -O1)

foxgrid_add_executable(bench_gemm bench_gemm.cpp)
target_link_libraries(bench_gemm PRIVATE foxgrid foxgrid_mpi foxgrid_cblas PkgConfig::SCALAPACK)

foxgrid_add_executable(bench_pgemm bench_pgemm.cpp)
target_include_directories(bench_pgemm PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_pgemm
  PRIVATE foxgrid_scalapack foxgrid_mpi foxgrid_cblas PkgConfig::SCALAPACK ${CMAKE_DL_LIBS})

find_package(TBB REQUIRED)
foxgrid_add_executable(bench_primitives bench_primitives.cpp)
target_link_libraries(bench_primitives PRIVATE foxgrid foxgrid_mpi OpenMP::OpenMP_CXX TBB::tbb)
