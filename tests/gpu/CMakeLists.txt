include(Mutants.cmake)
add_subdirectory(standin)

if(FOXGRID_HAVE_CUDA)
  foxgrid_add_library(foxgrid_needs_gpu OBJECT needs_gpu.cpp)
  target_link_libraries(foxgrid_needs_gpu PUBLIC foxgrid_test_main foxgrid_cuda)
endif()

# What jobs/gpu-check.sh runs.
add_custom_target(gpu_check)

# Builds `name` for the stand-in, with FOXGRID_STANDIN defined. With FOXGRID_GPU_TESTS or
# ALWAYS_REAL it also builds `name`_real with nvcc, whose tests are skipped without a GPU.
function(foxgrid_add_gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "STANDIN_ONLY;ALWAYS_REAL" "" "SOURCES;RANKS;DEFINITIONS")
  foxgrid_add_test(${name} RANKS ${test_RANKS})
  foxgrid_standin_sources(${name} ${test_SOURCES})
  target_compile_definitions(${name} PRIVATE FOXGRID_STANDIN ${test_DEFINITIONS})
  set_target_properties(${name} PROPERTIES FOXGRID_BACK_END foxgrid_cuda_on_standin)

  if(FOXGRID_HAVE_CUDA AND NOT test_STANDIN_ONLY AND (FOXGRID_GPU_TESTS OR test_ALWAYS_REAL))
    foxgrid_add_executable(${name}_real ${test_SOURCES})
    target_compile_definitions(${name}_real PRIVATE ${test_DEFINITIONS})
    target_link_libraries(${name}_real PRIVATE foxgrid_needs_gpu)
    add_dependencies(gpu_check ${name}_real)
    foxgrid_run_on_ranks(${name}_real ${test_RANKS})
    list(TRANSFORM test_RANKS PREPEND ${name}_real_on_ OUTPUT_VARIABLE runs)
    set_tests_properties(${runs} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
  endif()
endfunction()

foxgrid_add_gpu_test(device_test RANKS 1 ALWAYS_REAL SOURCES device_test.cu)
foxgrid_add_gpu_test(standin_test RANKS 1 STANDIN_ONLY SOURCES standin_test.cu)
foxgrid_add_gpu_test(gpu_api_test RANKS 1 3 ALWAYS_REAL SOURCES api_test.cu)
if(FOXGRID_HAVE_NCCL)
  foxgrid_add_gpu_test(nccl_alone_test RANKS 1 SOURCES nccl_alone_test.cpp)
  foreach(test nccl_alone_test nccl_alone_test_real)
    if(TARGET ${test})
      target_link_libraries(${test} PRIVATE foxgrid_shared_library)
      target_include_directories(${test} SYSTEM PRIVATE ${FOXGRID_NCCL_INCLUDE_DIRS})
    endif()
  endforeach()
endif()
add_subdirectory(kernels)
add_subdirectory(scalapack)
add_subdirectory(solver)
add_subdirectory(net)
add_subdirectory(vendor)

# The command, on the stand-in.
foxgrid_add_executable(foxgrid_on_standin)
target_link_libraries(foxgrid_on_standin PRIVATE foxgrid_commands)
set_target_properties(foxgrid_on_standin PROPERTIES FOXGRID_BACK_END foxgrid_cuda_on_standin)

if(TARGET foxgrid_python)
  foxgrid_add_python_package(foxgrid_python_on_standin python-on-standin)
  set_target_properties(foxgrid_python_on_standin PROPERTIES FOXGRID_BACK_END foxgrid_cuda_on_standin)
endif()

# The benchmark fails if a variant of the kernels changes the bits.
foxgrid_add_executable(bench_tuning_on_standin ${PROJECT_SOURCE_DIR}/jobs/bench/bench_tuning.cpp)
target_link_libraries(bench_tuning_on_standin PRIVATE foxgrid foxgrid_mpi)
target_compile_options(bench_tuning_on_standin PRIVATE -O1)
set_target_properties(bench_tuning_on_standin PROPERTIES FOXGRID_BACK_END foxgrid_cuda_on_standin)
add_test(NAME every_tuning_has_the_same_bits
  COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh $<TARGET_FILE:bench_tuning_on_standin> 12)
set_tests_properties(every_tuning_has_the_same_bits PROPERTIES TIMEOUT 300)

if(FOXGRID_HAVE_CUDA AND NOT FOXGRID_SANITIZE)
  foreach(folder kernels solver)
    foreach(architecture sm_80 sm_90)
      set(name machine_code_of_${folder}_for_${architecture})
      add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/check_machine_code.sh
        ${CMAKE_CUDA_COMPILER} ${architecture})
      set_tests_properties(${name} PROPERTIES TIMEOUT 300)
    endforeach()
  endforeach()
endif()
