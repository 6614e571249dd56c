target_sources(foxgrid_core PRIVATE
  assembly_plan.cpp
  block_matrix.cpp
  block_transpose.cpp
  csr.cpp
  device_blocks.cpp
  device_halo.cpp
  elements.cpp
  galerkin_product.cpp
  given_matrix.cpp
  mirror_pairs.cpp
  node_blocks.cpp
  ordered_sums.cpp
  owned_rows.cpp
  row_matrix.cpp
  row_order.cpp
  sparse_operator.cpp
  vendor_operator.cpp)
