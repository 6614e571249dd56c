foxgrid_add_executable(dump_inputs dump_inputs.cpp)
target_link_libraries(dump_inputs PRIVATE foxgrid foxgrid_mpi ZLIB::ZLIB)
