foxgrid_add_library(foxgrid_gpu_rig OBJECT rig.cpp)
target_link_libraries(foxgrid_gpu_rig PRIVATE foxgrid_test_main)
target_compile_options(foxgrid_gpu_rig PRIVATE -O1)
set(rig $<TARGET_OBJECTS:foxgrid_gpu_rig>)

foxgrid_add_gpu_test(loader_test RANKS 1 SOURCES loader_test.cu)
foxgrid_add_gpu_test(gpu_primitives_test RANKS 1 3 SOURCES
  builtins_test.cpp
  partition_test.cu
  scan_test.cu
  sizes_test.cu)

# The same tests, on a copy of the kernels in which faults can be switched on.
if(NOT FOXGRID_SANITIZE)
  include(mutants.cmake)
  foxgrid_add_gpu_test(kernel_mutants STANDIN_ONLY SOURCES partition_test.cu scan_test.cu)
  target_include_directories(kernel_mutants BEFORE PRIVATE ${mutated_root})
  foxgrid_catch_mutants(kernel_mutants)
endif()

foreach(test loader_test loader_test_real gpu_primitives_test gpu_primitives_test_real kernel_mutants)
  if(TARGET ${test})
    target_sources(${test} PRIVATE ${rig})
  endif()
endforeach()
