foxgrid_add_library(foxgrid_kernels STATIC
  cpu/avx512_moves.cpp
  cpu/blas.cpp
  cpu/block_products.cpp
  cpu/builtin_partitions.cpp
  cpu/builtin_scans.cpp
  cpu/cgroup.cpp
  cpu/conversions.cpp
  cpu/cpu_device.cpp
  cpu/dense.cpp
  cpu/fronts.cpp
  cpu/gemm.cpp
  cpu/host.cpp
  cpu/leaf_kernels.cpp
  cpu/library.cpp
  cpu/methods.cpp
  cpu/mirroring.cpp
  cpu/setup.cpp
  cpu/sliced_layout.cpp
  cpu/sliced_values.cpp
  cpu/sparse.cpp
  cpu/sparse_products.cpp
  cpu/throttle.cpp
  cpu/vector.cpp
  cpu/workers.cpp
  dense/pinned_staging.cpp
  primitives/host_lists.cpp
  setup/device_lists.cpp)
target_include_directories(foxgrid_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(foxgrid_kernels
  PUBLIC fmt::fmt
  PRIVATE PkgConfig::HWY OpenMP::OpenMP_CXX foxgrid_cblas)

add_subdirectory(cuda)
