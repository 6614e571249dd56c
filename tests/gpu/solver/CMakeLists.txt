# The suites of the solvers and of gemm, on the stand-in. FOXGRID_TEST_DEVICE and
# FOXGRID_TEST_TRANSPORT choose what they run on.
foxgrid_add_library(gpu_solver_suite OBJECT
  dense_kernels_test.cpp gemm_test.cpp long_rows_test.cpp pinned_staging_test.cpp same_as_cpu_test.cpp)
target_link_libraries(gpu_solver_suite PRIVATE foxgrid_test_main)
target_compile_options(gpu_solver_suite PRIVATE -O1)
set(suites gpu_solver_suite
  api_test_suite dense_test_suite direct_test_suite kernels_test_suite krylov_test_suite
  methods_test_suite solvers_test_suite sparse_test_suite)
list(TRANSFORM suites REPLACE ".+" "$<TARGET_OBJECTS:\\0>")

foxgrid_add_gpu_test(gpu_suites STANDIN_ONLY SOURCES counts_test.cpp)
target_sources(gpu_suites PRIVATE ${suites})
if(FOXGRID_GPU_TESTS)
  foxgrid_add_executable(gpu_suites_real ${suites})
  target_link_libraries(gpu_suites_real PRIVATE foxgrid_needs_gpu)
  add_dependencies(gpu_check gpu_suites_real)
endif()

function(run_suites program ranks transport)
  set(name ${program}_over_${transport}_on_${ranks})
  if(FOXGRID_SANITIZE)
    # The emulator under the sanitizers is slow, so it takes the tests that reach every kernel soonest.
    set(filter "--gtest_filter=BesideTheCpu*:DenseKernels*:LongRows*:Counts*:Gemm.Checker*:*SparseProduct*/6")
  elseif(ranks GREATER 1 OR transport STREQUAL nccl)
    set(filter "--gtest_filter=-*SparseProduct*:SparseLayout*:ExactSum*:DenseKernels*:LongRows*:ChangeOver*")
    # These are large, and one rank shows what they are for.
    string(APPEND filter ":*NoListOfRows:*OnARandomGraph:*ValuesBefore:*DofsThatAreNotGiven")
    string(APPEND filter ":*HeldWeakly:*HubsForANetwork")
  else()
    set(filter "--gtest_filter=-ChangeOver.AC*:ChangeOver.AL*:ChangeOver.ASlowJ*:*HeldWeakly")  # they take half a minute
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}> ${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks}
    ENVIRONMENT "FOXGRID_TEST_DEVICE=cuda;FOXGRID_TEST_TRANSPORT=${transport}")
  if(program MATCHES _real)
    set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
  endif()
endfunction()

foreach(ranks 1 2 4 6)
  run_suites(gpu_suites ${ranks} mpi)
  run_suites(gpu_suites ${ranks} nccl)
endforeach()

# Each test still runs on one rank, and over each transport on several.
function(run_third run third)
  set_property(TEST gpu_suites_over_${run} APPEND
    PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=${third})
endfunction()
if(DEFINED ENV{FOXGRID_SHORT_TESTS})
  run_third(nccl_on_1 0)
  run_third(mpi_on_2 0)
  run_third(mpi_on_4 1)
  run_third(mpi_on_6 2)
  run_third(nccl_on_2 1)
  run_third(nccl_on_4 2)
  run_third(nccl_on_6 0)
endif()

if(FOXGRID_GPU_TESTS)
  run_suites(gpu_suites_real 1 mpi)
  run_suites(gpu_suites_real 4 mpi)
endif()

if(FOXGRID_SANITIZE)
  return()
endif()

# A program's own objects take the place of those in the back end's archive.
foxgrid_read_for_mutants(solver/dense.cu solver/dense_product.cuh solver/gemm.cuh
  solver/leaf_block.cuh solver/matrix_copy.cuh solver/methods.cu solver/sparse.cu solver/vector.cu)
foxgrid_mutate(first_reader_records methods
  "+ 1 < static_cast<unsigned>(grid.blocks)" "+ 1 < (MUTANT ? 1U : static_cast<unsigned>(grid.blocks))")
foxgrid_mutate(lanes_in_another_order leaf_block
  "own[dot], half)" "own[dot], MUTANT ? sum_lanes / 2 / half : half)")
foxgrid_mutate(frozen_columns_go_on methods
  "if (!s.iterations.data()[at.column].running())" "if (!MUTANT && !s.iterations.data()[at.column].running())")
foxgrid_mutate(a_block_skips_leaves leaf_block "position += grid.blocks" "position += grid.blocks + MUTANT")
foxgrid_mutate(padding_is_summed gemm "staged_depth = next_depth" "staged_depth = MUTANT ? Panel::depth : next_depth")
foxgrid_write_mutants(foxgrid::detail::cuda)
list(FILTER mutated_files INCLUDE REGEX "\\.cu$")
list(TRANSFORM mutated_files PREPEND ${mutated_root}/kernels/cuda/)
foxgrid_add_gpu_test(solver_mutants STANDIN_ONLY SOURCES ${mutated_files})
target_sources(solver_mutants PRIVATE $<TARGET_OBJECTS:gpu_solver_suite>)
target_include_directories(solver_mutants BEFORE PRIVATE ${mutated_root})
foxgrid_catch_mutants(solver_mutants)
