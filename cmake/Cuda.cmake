# Looks for the CUDA Toolkit. FOXGRID_HAVE_CUDA says whether the library gets its CUDA back end.
# The tests' stand-in GPU needs only the Toolkit's headers, so it does not depend on FOXGRID_CUDA.
if(FOXGRID_CUDA OR FOXGRID_TESTS)
  find_package(CUDAToolkit 12 QUIET)
endif()

set(FOXGRID_HAVE_CUDA OFF)
if(NOT FOXGRID_CUDA)
  message(NOTICE "foxgrid is built for the CPU only, as FOXGRID_CUDA is off.")
elseif(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(NOTICE "foxgrid is built for the CPU only: no CUDA Toolkit 12 or later was found. "
    "CUDAToolkit_ROOT can name one.")
else()
  set(FOXGRID_HAVE_CUDA ON)
  # The Toolkit is found in its usual place even if nvcc is not on the PATH.
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "The GPUs to build for")
  endif()
  enable_language(CUDA)
endif()

if(FOXGRID_GPU_TESTS AND NOT (FOXGRID_HAVE_CUDA AND FOXGRID_TESTS))
  message(FATAL_ERROR "FOXGRID_GPU_TESTS needs FOXGRID_TESTS, FOXGRID_CUDA and the CUDA Toolkit")
endif()

# NCCL is loaded at run time, so the build needs only its header.
set(FOXGRID_HAVE_NCCL OFF)
if(CUDAToolkit_FOUND)
  find_path(NCCL_INCLUDE_DIR nccl.h
    HINTS ${NCCL_ROOT} ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_INCLUDE_DIRS}
    PATH_SUFFIXES include)
  if(NCCL_INCLUDE_DIR)
    set(FOXGRID_HAVE_NCCL ON)
    set(FOXGRID_NCCL_INCLUDE_DIRS ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  elseif(FOXGRID_HAVE_CUDA)
    message(NOTICE "foxgrid is built without NCCL, as nccl.h was not found, so GPUs will "
      "communicate through MPI. NCCL_ROOT can name its folder.")
  endif()
endif()
