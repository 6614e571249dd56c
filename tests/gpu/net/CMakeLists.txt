if(NOT FOXGRID_HAVE_NCCL)
  add_test(NAME gpu_network_tests_need_the_nccl_header COMMAND sh -c "exit 77")
  set_tests_properties(gpu_network_tests_need_the_nccl_header PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

foxgrid_add_gpu_test(gpu_network_test RANKS 1 2 4 SOURCES transport_test.cpp)
target_sources(gpu_network_test PRIVATE runtime_test.cpp)
target_include_directories(gpu_network_test SYSTEM PRIVATE ${FOXGRID_NCCL_INCLUDE_DIRS})
include(mutants.cmake)

add_test(NAME gpu_network_with_pinned_threads
  COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
    $<TARGET_FILE:gpu_network_test> --gtest_filter=GpuRuntime.TheCallerIsPinnedAgain*)
set_tests_properties(gpu_network_with_pinned_threads PROPERTIES
  TIMEOUT 60 ENVIRONMENT "OMP_PROC_BIND=close;OMP_PLACES=cores")

# This program has no stand-in in it, so it finds the real library.
foxgrid_add_test(nccl_library_test RANKS 1 SOURCES nccl_library_test.cpp)
target_link_libraries(nccl_library_test PRIVATE foxgrid_shared_library)
target_include_directories(nccl_library_test SYSTEM PRIVATE ${FOXGRID_NCCL_INCLUDE_DIRS})
