foxgrid_add_library(foxgrid_io STATIC)
target_link_libraries(foxgrid_io PUBLIC foxgrid_core PRIVATE ZLIB::ZLIB FastFloat::fast_float)

add_subdirectory(arrays)
add_subdirectory(formats)
add_subdirectory(generators)
add_subdirectory(matrices)
add_subdirectory(stream)
