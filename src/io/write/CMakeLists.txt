target_sources(foxgrid PRIVATE
  convert.cpp
  dense_windows.cpp
  dense_writers.cpp
  hdf5_layout.cpp
  headers.cpp
  joint_files.cpp
  layouts.cpp
  sparse_writers.cpp
  target.cpp
  zip.cpp)
