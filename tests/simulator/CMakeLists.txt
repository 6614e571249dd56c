# The command as SimGrid runs it: a module whose main() is called once for each rank. It is made of
# the real command's objects, so it costs a link and no second compilation. jobs/simulate/run.sh
# builds it.
pkg_check_modules(SIMGRID REQUIRED IMPORTED_TARGET simgrid)

foxgrid_add_library(foxgrid_simulated MODULE
  barrier.cpp
  mpi_adapter.cpp
  simgrid_constants.cpp
  simulated_host.cpp)
# The two MPIs' headers cannot be in one unit.
set_target_properties(foxgrid_simulated PROPERTIES
  UNITY_BUILD OFF
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(foxgrid_simulated
  PRIVATE foxgrid_commands foxgrid_kernels PkgConfig::SIMGRID HDF5::HDF5 ${CMAKE_DL_LIBS})
target_link_options(foxgrid_simulated PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--wrap=sched_getaffinity
  LINKER:--wrap=sysconf
  LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)

# A call that has no adapter would link, and hand SimGrid the other MPI's handles.
add_custom_command(TARGET foxgrid_simulated POST_BUILD VERBATIM
  COMMAND sh -c "! \"$0\" -u \"$1\" | grep ' MPI_[A-Z][a-z].*' || ! echo \"$2\""
    ${CMAKE_NM} $<TARGET_FILE:foxgrid_simulated> "Add these to tests/simulator/mpi_adapter.cpp.")
