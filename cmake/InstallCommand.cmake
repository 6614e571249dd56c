# Installs the command, and the scripts that run it. They keep the layout that they have in the
# source, so that they find each other.
set_target_properties(foxgrid_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS foxgrid_cli)
install(FILES src/cli/completion.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME foxgrid)

set(scripts_folder ${CMAKE_INSTALL_DATADIR}/foxgrid)
install(DIRECTORY jobs/slurm jobs/scaling DESTINATION ${scripts_folder}/jobs USE_SOURCE_PERMISSIONS
  REGEX "/(site\\.sh|__main__\\.py|__pycache__)$" EXCLUDE)
install(PROGRAMS cmake/install-dependencies.sh DESTINATION ${scripts_folder}/cmake)

# These two name the command, and their installed copies name the installed one.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_BINDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/foxgrid OUTPUT_VARIABLE programs_from_scripts)
foreach(script jobs/slurm/site.sh jobs/scaling/__main__.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${script})
  file(READ ${PROJECT_SOURCE_DIR}/${script} text)
  string(REPLACE build/bin/foxgrid ${programs_from_scripts}/foxgrid text "${text}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/installed/${script} CONTENT "@text@" @ONLY)
  cmake_path(GET script PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/installed/${script} DESTINATION ${scripts_folder}/${folder})
endforeach()
