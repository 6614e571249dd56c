target_sources(foxgrid_io PRIVATE
  binary_file.cpp
  byte_stream.cpp
  decimal.cpp
  file_conflicts.cpp
  file_lock.cpp
  input_file.cpp
  joint_files.cpp
  process_tag.cpp
  staged_file.cpp
  target.cpp
  text_rounds.cpp
  text_sink.cpp
  text_stream.cpp
  tokens.cpp
  unfinished_file.cpp)
