find_package(Boost 1.69 REQUIRED COMPONENTS context)

foxgrid_add_library(foxgrid_standin STATIC emulator.cpp machine.cpp memory.cpp runtime.cpp)
target_include_directories(foxgrid_standin PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(foxgrid_standin SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(foxgrid_standin PUBLIC foxgrid_kernels PRIVATE Boost::context)
# clang-tidy reads this folder as one unit, with these flags, and NCCL's stand-in needs mpi.h.
target_link_libraries(foxgrid_standin PRIVATE MPI::MPI_CXX)
# Kernel tests spend their time in here, in a debug build too.
target_compile_options(foxgrid_standin PRIVATE -O2)

# Adds the sources that follow to a target, as host C++ on the stand-in. A .cu file is included by
# a generated .cpp file, as CMake gives a file one language for all targets.
function(foxgrid_standin_sources target)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    if(source MATCHES "\\.cu$")
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
      set(source ${PROJECT_BINARY_DIR}/standin/${name}.cpp)
      file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "gpu/standin/language.hpp"
#include "${name}"
]])
    endif()
    target_sources(${target} PRIVATE ${source})
  endforeach()
  # The twins of launch.cuh and ptx.cuh must be found first.
  target_include_directories(${target} BEFORE PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include)
  target_link_libraries(${target} PRIVATE foxgrid_standin)
endfunction()

# The library's CUDA back end, unmodified.
foxgrid_add_library(foxgrid_cuda_on_standin STATIC)
get_target_property(sources foxgrid_cuda FOXGRID_BACK_END_SOURCES)
foxgrid_standin_sources(foxgrid_cuda_on_standin ${sources})
target_compile_options(foxgrid_cuda_on_standin PRIVATE -O1)
if(NOT FOXGRID_SANITIZE)
  # The suites spend their time in the dense products.
  set_source_files_properties(${PROJECT_BINARY_DIR}/standin/kernels/cuda/solver/dense.cu.cpp
    PROPERTIES COMPILE_OPTIONS -O2)
endif()

# The stand-ins of NVIDIA's libraries. Only the run-time loader refers to their functions, so each
# program takes all of them, and exports them.
foxgrid_add_library(foxgrid_standin_libraries STATIC nccl_group.cpp)
if(FOXGRID_HAVE_NCCL)
  target_sources(foxgrid_standin_libraries PRIVATE nccl.cpp)
  target_include_directories(foxgrid_standin_libraries SYSTEM PRIVATE ${FOXGRID_NCCL_INCLUDE_DIRS})
endif()
target_link_libraries(foxgrid_standin_libraries PRIVATE foxgrid_standin MPI::MPI_CXX)
target_compile_options(foxgrid_standin_libraries PRIVATE -O1)
target_link_libraries(foxgrid_cuda_on_standin
  PRIVATE foxgrid_shared_library "$<LINK_LIBRARY:WHOLE_ARCHIVE,foxgrid_standin_libraries>")
target_link_options(foxgrid_cuda_on_standin
  INTERFACE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/exports.list)
add_subdirectory(vendor)
