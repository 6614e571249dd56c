# What other programs use: libfoxgrid.so and its headers, as foxgrid::foxgrid. The command and the
# tests link the static target `foxgrid`, whose insides are visible.

# The public templates include some of the kernels' headers. Their copies go inside foxgrid/, so
# that they take no name in a user's include path.
set(FOXGRID_STAGED_HEADERS ${PROJECT_BINARY_DIR}/include)
file(GLOB pending RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/foxgrid/*)
set(staged "")
while(pending)
  list(POP_FRONT pending header)
  list(APPEND staged ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX MATCHALL "#include \"kernels/[^\"]+" included "${text}")
  list(TRANSFORM included REPLACE "#include \"" "")
  list(APPEND pending ${included})
  list(REMOVE_ITEM pending ${staged})
  string(REPLACE "#include \"kernels/" "#include \"foxgrid/kernels/" text "${text}")
  string(REGEX REPLACE "^src/foxgrid/" "" name ${header})
  file(CONFIGURE OUTPUT ${FOXGRID_STAGED_HEADERS}/foxgrid/${name} CONTENT "@text@" @ONLY)
endwhile()

foxgrid_hide_symbols(foxgrid foxgrid_io foxgrid_core foxgrid_multiply foxgrid_mpi foxgrid_kernels
  foxgrid_cuda foxgrid_shared_library)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
file(CONFIGURE OUTPUT shared_library.c CONTENT "typedef int a_library_needs_a_source;\n")
foxgrid_add_library(foxgrid_shared SHARED ${PROJECT_BINARY_DIR}/shared_library.c)
add_library(foxgrid::foxgrid ALIAS foxgrid_shared)
target_include_directories(foxgrid_shared INTERFACE
  $<BUILD_INTERFACE:${FOXGRID_STAGED_HEADERS}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(foxgrid_shared
  PUBLIC $<BUILD_INTERFACE:MPI::MPI_CXX>
  PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,foxgrid>)
target_link_options(foxgrid_shared PRIVATE LINKER:--version-script=${exports})
# Options are structs and kernels are templates, so each minor version has its own binary interface.
set_target_properties(foxgrid_shared PROPERTIES
  OUTPUT_NAME foxgrid
  EXPORT_NAME foxgrid
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports})

set(FOXGRID_FORTRAN_SOURCE ${PROJECT_SOURCE_DIR}/src/bindings/fortran/foxgrid.f90)
include(${CMAKE_CURRENT_LIST_DIR}/FoxgridFortran.cmake)
