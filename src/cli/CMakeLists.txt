# The tests link the same objects with their stand-in GPU, and for SimGrid.
foxgrid_add_library(foxgrid_commands OBJECT
  arguments.cpp
  array_commands.cpp
  bench_command.cpp
  convert_command.cpp
  cost_model.cpp
  devices_command.cpp
  gemm_command.cpp
  heartbeat_socket.cpp
  host_addresses.cpp
  info_command.cpp
  inputs.cpp
  launcher.cpp
  machine.cpp
  main.cpp
  named_files.cpp
  network_command.cpp
  placement.cpp
  progress.cpp
  report.cpp
  result.cpp
  row_labels.cpp
  solve_command.cpp
  solve_report.cpp
  system_input.cpp
  watchdog.cpp)
target_link_libraries(foxgrid_commands
  PUBLIC foxgrid CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
# The library does the work. At this level the command compiles in little more than half the time.
target_compile_options(foxgrid_commands PRIVATE $<$<CONFIG:Release>:-O1>)

# Only a program can run code before its libraries start, and SimGrid needs a module.
foxgrid_add_executable(foxgrid_cli blas_start.cpp)
set_target_properties(foxgrid_cli PROPERTIES OUTPUT_NAME foxgrid)
target_link_libraries(foxgrid_cli PRIVATE foxgrid_commands)
