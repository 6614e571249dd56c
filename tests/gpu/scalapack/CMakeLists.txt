# The drop-in's suite, on the stand-in.
if(NOT TARGET pgemm_test_suite)
  return()
endif()

foxgrid_add_gpu_test(gpu_pgemm_test STANDIN_ONLY RANKS 1 4 6 SOURCES copies_test.cpp)
target_link_libraries(gpu_pgemm_test PRIVATE pgemm_test_suite foxgrid_pgemm)
set_tests_properties(gpu_pgemm_test_on_1 gpu_pgemm_test_on_6
  PROPERTIES ENVIRONMENT FOXGRID_TEST_DEVICE=cuda)
# Ranks that share a GPU use MPI, and the others NCCL.
set_tests_properties(gpu_pgemm_test_on_4
  PROPERTIES ENVIRONMENT "FOXGRID_TEST_DEVICE=cuda;FOXGRID_STANDIN_GPUS=2")

# Beside cuBLAS's 4 MiB there is room for only a part of these operands.
add_test(NAME gpu_pgemm_works_in_parts_on_a_small_gpu
  COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh $<TARGET_FILE:gpu_pgemm_test> --gtest_filter=*Chooses*)
set_tests_properties(gpu_pgemm_works_in_parts_on_a_small_gpu
  PROPERTIES TIMEOUT 300 ENVIRONMENT "FOXGRID_TEST_DEVICE=cuda;FOXGRID_STANDIN_MEMORY=4294304")
