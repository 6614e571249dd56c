foxgrid_add_test(io_test RANKS 1 2 3 4 6 9 SOURCES pieces_test.cpp)
