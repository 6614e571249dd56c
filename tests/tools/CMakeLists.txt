foxgrid_add_test(tools_test RANKS 1 2 3 6 SOURCES inspect_test.cpp round_trip_test.cpp)
