# The command, built against SimGrid's MPI, without HDF5, OpenMP or CUDA. run.sh builds it.
cmake_minimum_required(VERSION 3.25)
project(foxgrid_simulated LANGUAGES CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET simgrid libhwy openblas libarchive zlib fmt)
find_path(SMPI_INCLUDE_DIR smpi_helpers.h PATH_SUFFIXES smpi REQUIRED)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
file(STRINGS ${root}/CMakeLists.txt project_line REGEX "^project")
string(REGEX MATCH "[0-9.]+" version "${project_line}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/*.cpp ${root}/mpi/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS ${root}/kernels/*/*.cpp)
list(FILTER kernels EXCLUDE REGEX "/kernels/cuda/[^/]*$")
list(APPEND sources ${kernels} ${root}/kernels/cuda/no_cuda.cpp)
list(FILTER sources EXCLUDE REGEX "/src/bindings/(c|scalapack)/[^/]*$")
list(FILTER sources EXCLUDE REGEX "/(hdf5[^/]*|matlab|nccl_network|cpu/host|cpu/cgroup)\\.cpp$")
# Only a program, not a library, can run code before its libraries start.
list(FILTER sources EXCLUDE REGEX "/blas_start\\.cpp$")

# SimGrid loads the program as a library, and calls its main() once for each rank.
add_library(foxgrid MODULE ${sources} barrier.cpp simulated_host.cpp without_hdf5.cpp)
set_target_properties(foxgrid PROPERTIES
  PREFIX "" CXX_EXTENSIONS OFF UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_compile_features(foxgrid PRIVATE cxx_std_20)
target_compile_definitions(foxgrid PRIVATE FOXGRID_VERSION="${version}" FOXGRID_HAVE_OPENBLAS)
target_compile_options(foxgrid PRIVATE -ffp-contract=off -fno-semantic-interposition -w)
target_include_directories(foxgrid PRIVATE include ${root} ${root}/src ${SMPI_INCLUDE_DIR})
target_link_libraries(foxgrid PRIVATE PkgConfig::LIBRARIES ${CMAKE_DL_LIBS})
target_link_options(foxgrid PRIVATE
  LINKER:-z,defs LINKER:-Bsymbolic
  LINKER:--wrap=MPI_Ibarrier LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)

foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${root})
  string(MAKE_C_IDENTIFIER ${folder} group)
  # Highway includes this file again for each instruction set.
  if(NOT source MATCHES "leaf_kernels")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
