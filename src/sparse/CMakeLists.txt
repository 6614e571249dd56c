target_sources(foxgrid_core PRIVATE
  assembly_plan.cpp
  block_matrix.cpp
  block_product.cpp
  block_transpose.cpp
  csr.cpp
  elements.cpp
  given_matrix.cpp
  mirror_pairs.cpp
  ordered_sums.cpp
  owned_rows.cpp
  row_matrix.cpp
  row_order.cpp
  sparse_operator.cpp
  vendor_operator.cpp)
