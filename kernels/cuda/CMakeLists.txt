foxgrid_add_library(foxgrid_shared_library STATIC shared_library.cpp)
target_compile_definitions(foxgrid_shared_library
  PRIVATE FOXGRID_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(foxgrid_shared_library PUBLIC foxgrid_kernels PRIVATE ${CMAKE_DL_LIBS})

if(FOXGRID_HAVE_CUDA)
  foxgrid_add_library(foxgrid_cuda STATIC)
  # The static runtime looks for the driver when it is first called, so a program starts without.
  target_link_libraries(foxgrid_cuda PUBLIC CUDA::cudart_static)
  target_compile_options(foxgrid_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-warn-spills>)
  # fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
  target_compile_definitions(foxgrid_kernels
    INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
else()
  foxgrid_add_library(foxgrid_cuda STATIC no_cuda.cpp)
endif()
target_link_libraries(foxgrid_cuda PUBLIC foxgrid_kernels foxgrid_shared_library)

# Adds files to the back end. The tests build the same ones for their stand-in GPU.
function(foxgrid_back_end_sources)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  set_property(TARGET foxgrid_cuda APPEND PROPERTY FOXGRID_BACK_END_SOURCES ${sources})
  if(FOXGRID_HAVE_CUDA)
    target_sources(foxgrid_cuda PRIVATE ${sources})
  endif()
endfunction()

foxgrid_back_end_sources(
  builtin_partitions.cu
  builtin_scans.cu
  cuda_device.cpp
  cuda_stream.cpp
  gpu_choice.cpp
  loader_copy.cu)
add_subdirectory(solver)
add_subdirectory(vendor)

# Links foxgrid_cuda, unless the program names another library in its property FOXGRID_BACK_END.
add_library(foxgrid_gpu_back_end INTERFACE)
set(other $<TARGET_PROPERTY:FOXGRID_BACK_END>)
target_link_libraries(foxgrid_gpu_back_end INTERFACE $<IF:$<BOOL:${other}>,${other},foxgrid_cuda>)
