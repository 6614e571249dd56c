target_sources(foxgrid PRIVATE
  benchmark.cpp
  comparison.cpp
  file_run.cpp
  groups.cpp
  partition_file.cpp
  partition_stream.cpp
  scan_file.cpp
  scan_stream.cpp)
