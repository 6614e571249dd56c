target_sources(foxgrid_io PRIVATE
  array_outputs.cpp
  array_source.cpp
  benchmark.cpp
  comparison.cpp
  file_run.cpp
  item_types.cpp
  matrix_array.cpp
  number_lines.cpp
  partition_file.cpp
  scan_file.cpp
  spool.cpp
  text_array.cpp)
