cmake_minimum_required(VERSION 3.25)
# FindHDF5 needs C.
project(foxgrid VERSION 0.1.0 LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(FOXGRID_CUDA "Build the CUDA back end if there is a CUDA Toolkit" ON)
option(FOXGRID_TESTS "Build the tests" OFF)
option(FOXGRID_GPU_TESTS "Build all the GPU tests for a real GPU too" OFF)
option(FOXGRID_BENCHMARKS "Build the benchmarks, which need PETSc and ScaLAPACK" OFF)
option(FOXGRID_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(FOXGRID_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Targets.cmake)

add_subdirectory(kernels)
add_subdirectory(mpi)
add_subdirectory(src)
if(FOXGRID_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FOXGRID_BENCHMARKS OR FOXGRID_GPU_TESTS)
  add_subdirectory(jobs/bench)
endif()
