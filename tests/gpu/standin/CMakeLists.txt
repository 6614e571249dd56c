find_package(Boost 1.69 REQUIRED COMPONENTS context)

foxgrid_add_library(foxgrid_standin STATIC emulator.cpp memory.cpp runtime.cpp)
target_include_directories(foxgrid_standin PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(foxgrid_standin SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(foxgrid_standin PUBLIC foxgrid_kernels PRIVATE Boost::context)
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
