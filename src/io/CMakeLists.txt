target_sources(foxgrid PRIVATE
  array_outputs.cpp
  array_source.cpp
  byte_stream.cpp
  decimal.cpp
  entry_source.cpp
  formats.cpp
  generators.cpp
  hdf5.cpp
  hdf5_array.cpp
  hdf5_writer.cpp
  input_file.cpp
  item_types.cpp
  mesh_matrices.cpp
  npy.cpp
  number_lines.cpp
  row_collector.cpp
  spool.cpp
  staged_file.cpp
  text_array.cpp
  text_rounds.cpp
  text_sink.cpp
  text_stream.cpp
  tokens.cpp)

add_subdirectory(binary)
add_subdirectory(text)
add_subdirectory(write)
