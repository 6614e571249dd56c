set(sources cuda_device.cpp builtin_partitions.cu builtin_scans.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

if(FOXGRID_HAVE_CUDA)
  foxgrid_add_library(foxgrid_cuda STATIC ${sources})
  # The static runtime looks for the driver when it is first called, so a program starts without.
  target_link_libraries(foxgrid_cuda PUBLIC CUDA::cudart_static)
  target_compile_options(foxgrid_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-warn-spills>)
  # fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
  target_compile_definitions(foxgrid_kernels
    INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
else()
  foxgrid_add_library(foxgrid_cuda STATIC no_cuda.cpp)
endif()
target_link_libraries(foxgrid_cuda PUBLIC foxgrid_kernels)
# The tests build the same files for their stand-in GPU.
set_target_properties(foxgrid_cuda PROPERTIES FOXGRID_BACK_END_SOURCES "${sources}")

# Links foxgrid_cuda, unless the program names another library in its property FOXGRID_BACK_END.
add_library(foxgrid_gpu_back_end INTERFACE)
set(other $<TARGET_PROPERTY:FOXGRID_BACK_END>)
target_link_libraries(foxgrid_gpu_back_end INTERFACE $<IF:$<BOOL:${other}>,${other},foxgrid_cuda>)
