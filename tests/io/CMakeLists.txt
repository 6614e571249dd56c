foxgrid_add_test(io_test RANKS 1 2 3 4 6 9 SOURCES pieces_test.cpp)

foxgrid_add_test(reading_test RANKS 1 3 SOURCES
  exports_test.cpp
  large_text_test.cpp
  plain_text_test.cpp
  shared_formats_test.cpp)
target_compile_definitions(reading_test PRIVATE
  FOXGRID_SHARED="${PROJECT_SOURCE_DIR}/../shared" FOXGRID_LOCALES="${CMAKE_CURRENT_BINARY_DIR}")
# A locale with a decimal comma, which few machines have installed.
execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma
  OUTPUT_QUIET ERROR_QUIET)

foxgrid_add_test(tools_test RANKS 1 2 3 6 SOURCES inspect_test.cpp round_trip_test.cpp)

foxgrid_add_executable(dump_inputs dump_inputs.cpp)
target_link_libraries(dump_inputs PRIVATE foxgrid foxgrid_mpi ZLIB::ZLIB)
