# cmake --install, and a Debian package by cpack. The installed tree can be moved.
include(CMakePackageConfigHelpers)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/foxgrid)

# So that an MPI or HDF5 from a cluster's module is found without the module.
set_target_properties(foxgrid_shared foxgrid_scalapack PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(FOXGRID_HAVE_COMMAND)
  include(${CMAKE_CURRENT_LIST_DIR}/InstallCommand.cmake)
endif()
install(TARGETS foxgrid_shared foxgrid_scalapack EXPORT foxgridTargets)
install(DIRECTORY ${FOXGRID_STAGED_HEADERS}/ TYPE INCLUDE)
install(FILES ${FOXGRID_FORTRAN_SOURCE} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/foxgrid)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT foxgridTargets NAMESPACE foxgrid:: DESTINATION ${config_folder})
configure_package_config_file(cmake/foxgridConfig.cmake.in foxgridConfig.cmake
  INSTALL_DESTINATION ${config_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(foxgridConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/foxgridConfig.cmake
  ${PROJECT_BINARY_DIR}/foxgridConfigVersion.cmake
  cmake/FoxgridFortran.cmake
  DESTINATION ${config_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE prefix_from_pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE includes_from_prefix)
configure_file(cmake/foxgrid.pc.in foxgrid.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/foxgrid.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/foxgrid OUTPUT_VARIABLE prefix_from_module)
configure_file(cmake/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile
  DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/foxgrid RENAME ${PROJECT_VERSION})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The foxgrid maintainers" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(MPI_CXX_LIB_NAMES MATCHES mpich)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "mpich, libmpich-dev")
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenmpi-dev")
endif()
include(CPack)
