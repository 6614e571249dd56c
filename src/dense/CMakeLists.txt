# The product has objects of its own, as the ScaLAPACK drop-in needs nothing else of the library.
foxgrid_add_library(foxgrid_multiply OBJECT
  arrangement.cpp
  fox.cpp
  multiply.cpp
  product_plan.cpp
  redistributor.cpp
  split_and_reduce.cpp
  tiles.cpp)
target_include_directories(foxgrid_multiply PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(foxgrid_multiply PUBLIC foxgrid_mpi)

target_sources(foxgrid_core PRIVATE
  $<TARGET_OBJECTS:foxgrid_multiply>
  dense_operator.cpp
  product_check.cpp
  redistribute.cpp)
