find_package(GTest REQUIRED)

foxgrid_add_library(foxgrid_test_main STATIC support/main.cpp)
target_include_directories(foxgrid_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(foxgrid_test_main PUBLIC foxgrid foxgrid_mpi ZLIB::ZLIB HDF5::HDF5 GTest::gmock)

# One test for each number of ranks that follows. The time limit turns a hang into a failure.
function(foxgrid_run_on_ranks name)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME ${name}_on_${ranks}
      COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh
        ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${name}>)
    set_tests_properties(${name}_on_${ranks} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks})
  endforeach()
endfunction()

function(foxgrid_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;RANKS")
  foxgrid_add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE foxgrid_test_main)
  # Test code compiles in half the time at this level, and the library under test is optimised.
  target_compile_options(${name} PRIVATE -O1)
  foxgrid_run_on_ranks(${name} ${test_RANKS})
endfunction()

# A test whose objects, `name`_suite, need not wait for the library, and can also be linked with the
# stand-in GPU. Under the sanitizers, optimising them would take longer than running them.
function(foxgrid_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;RANKS")
  foxgrid_add_library(${name}_suite OBJECT ${test_SOURCES})
  target_link_libraries(${name}_suite PRIVATE foxgrid_test_main)
  target_compile_options(${name}_suite PRIVATE $<IF:$<BOOL:${FOXGRID_SANITIZE}>,-O0,-O1>)
  foxgrid_add_test(${name} RANKS ${test_RANKS} SOURCES $<TARGET_OBJECTS:${name}_suite>)
endfunction()

foxgrid_add_suite(primitives_test RANKS 1 2 3 4 6 9 SOURCES
  primitives/partition_test.cpp
  primitives/scan_test.cpp)
target_compile_options(primitives_test_suite PRIVATE -O1)  # it compiles the kernels that it runs
foxgrid_add_suite(kernels_test RANKS 1 SOURCES
  kernels/exact_sum_test.cpp
  kernels/sparse_kernels_test.cpp
  kernels/throttle_test.cpp)
foxgrid_add_test(cpu_gemm_test RANKS 1 SOURCES kernels/gemm_test.cpp)
foxgrid_add_test(mpi_test RANKS 1 2 3 4 6 9 SOURCES
  mpi/communication_test.cpp
  mpi/distribution_test.cpp)
foxgrid_add_test(host_addresses_test RANKS 1 SOURCES
  cli/host_addresses_test.cpp
  ../src/cli/host_addresses.cpp)
foxgrid_add_suite(dense_test RANKS 1 2 3 4 5 6 7 9 SOURCES
  dense/block_cyclic_test.cpp
  dense/gemm_test.cpp
  dense/plans_test.cpp
  dense/redistribute_test.cpp)
foxgrid_add_suite(solvers_test RANKS 1 2 3 4 6 9 SOURCES
  precond/cholesky_test.cpp
  krylov/outcomes_test.cpp
  krylov/same_bits_test.cpp)
foxgrid_add_suite(krylov_test RANKS 1 2 3 4 7 SOURCES
  krylov/references_test.cpp
  krylov/verdicts_test.cpp
  precond/ilu_test.cpp
  setup/method_choice_test.cpp)
foxgrid_add_suite(direct_test RANKS 1 2 3 4 7 SOURCES
  precond/direct_test.cpp
  setup/factor_choice_test.cpp)
if(FOXGRID_SANITIZE)
  # These repeat large solves, and would take minutes.
  set_tests_properties(direct_test_on_1 direct_test_on_4 PROPERTIES
    ENVIRONMENT "GTEST_FILTER=-*TheBitsDoNot*:ChangeOver.AC*:ChangeOver.AL*:ChangeOver.ASlowJ*")
endif()
foxgrid_add_test(graph_test RANKS 1 3 SOURCES
  graph/colouring_test.cpp
  graph/dissection_test.cpp
  graph/matching_test.cpp
  graph/parts_test.cpp)
target_link_libraries(graph_test PRIVATE foxgrid_metis)
foxgrid_add_suite(methods_test RANKS 1 2 3 4 5 6 7 SOURCES
  setup/checkpoint_test.cpp
  precond/awkward_test.cpp
  precond/preconditioners_test.cpp
  setup/structure_test.cpp
  precond/sweeps_test.cpp)
foxgrid_add_suite(api_test RANKS 1 2 4 6 SOURCES
  api/assembly_test.cpp
  bindings/c_api_test.cpp
  bindings/c_reuse_test.cpp
  api/listed_rows_test.cpp
  api/preconditioning_test.cpp
  api/reuse_test.cpp)
foxgrid_add_suite(sparse_test RANKS 1 2 3 4 6 9 SOURCES
  precond/aggregation_test.cpp
  sparse/block_product_test.cpp)
add_subdirectory(io)
add_subdirectory(bindings/scalapack)
if(NOT FOXGRID_SANITIZE)
  add_subdirectory(bindings/python)
endif()

# test_install.py builds the examples. This tells clang-tidy how.
file(GLOB examples ${PROJECT_SOURCE_DIR}/docs/examples/*.cpp)
foxgrid_add_library(examples_for_tidy OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples_for_tidy PRIVATE foxgrid)
set_target_properties(examples_for_tidy PROPERTIES UNITY_BUILD OFF)

foxgrid_add_executable(lone_failure support/lone_failure.cpp)
target_link_libraries(lone_failure PRIVATE foxgrid)

foxgrid_add_library(faults MODULE support/faults.cpp)
target_link_libraries(faults PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(CUDAToolkit_FOUND)
  add_subdirectory(gpu)
else()
  add_test(NAME gpu_tests_need_the_cuda_toolkit COMMAND sh -c "exit 77")
  set_tests_properties(gpu_tests_need_the_cuda_toolkit PROPERTIES SKIP_RETURN_CODE 77)
endif()
