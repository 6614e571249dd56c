target_sources(foxgrid PRIVATE
  block_matrix.cpp
  block_product.cpp
  block_transpose.cpp
  colouring.cpp
  csr.cpp
  elements.cpp
  reordering.cpp
  row_matrix.cpp
  sparse_operator.cpp
  sparse_system.cpp
  vendor_operator.cpp)
