target_sources(foxgrid_io PRIVATE
  generators.cpp
  mesh_matrices.cpp)
