target_sources(foxgrid PRIVATE
  csr.cpp
  row_matrix.cpp
  sparse_operator.cpp
  sparse_system.cpp
  vendor_operator.cpp)
