target_sources(foxgrid_core PRIVATE
  groups.cpp
  partition_stream.cpp
  scan_stream.cpp)
