target_sources(foxgrid_io PRIVATE
  convert.cpp
  dense_windows.cpp
  dense_writers.cpp
  entry_source.cpp
  inspect.cpp
  labels.cpp
  layouts.cpp
  open_source.cpp
  pattern.cpp
  row_collector.cpp
  sparse_writers.cpp
  stored_matrix.cpp
  stored_source.cpp
  variables.cpp)
