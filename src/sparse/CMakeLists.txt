target_sources(foxgrid PRIVATE
  block_algebra.cpp
  block_matrix.cpp
  colouring.cpp
  csr.cpp
  elements.cpp
  reordering.cpp
  row_matrix.cpp
  sparse_operator.cpp
  sparse_system.cpp
  vendor_operator.cpp)
