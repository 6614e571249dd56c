target_sources(foxgrid PRIVATE
  binary.cpp
  binary_file.cpp
  fortran_fields.cpp
  harwell_boeing.cpp
  hdf5_matrices.cpp
  line_index.cpp
  matlab.cpp
  numpy.cpp
  petsc.cpp
  stored_matrix.cpp
  stored_source.cpp
  variables.cpp
  zip_archive.cpp)
target_link_libraries(foxgrid PRIVATE foxgrid_matio)
