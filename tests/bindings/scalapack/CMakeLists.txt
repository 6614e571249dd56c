add_test(NAME drop_in_exports_only_pgemm
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh $<TARGET_FILE:foxgrid_scalapack>)

# Debian builds ScaLAPACK once for each MPI.
set(mpi_flavour openmpi)
if(MPI_CXX_LIB_NAMES MATCHES mpich)
  set(mpi_flavour mpich)
endif()

# A sanitized library cannot be preloaded into a program that is not.
if(NOT FOXGRID_SANITIZE)
  set(FOXGRID_PBLAS_TESTERS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/scalapack/${mpi_flavour}-tests/PBLAS
    CACHE PATH "The folder with ScaLAPACK's dpb3tst and PDBLAS3TST.dat, built for this MPI")
  foreach(precision s d c z)
    add_test(NAME pblas_tester_passes_p${precision}gemm
      COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh ${CMAKE_CURRENT_SOURCE_DIR}/pblas_tester.sh
        ${FOXGRID_PBLAS_TESTERS} ${precision} $<TARGET_FILE:foxgrid_scalapack>
        ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
    set_tests_properties(pblas_tester_passes_p${precision}gemm
      PROPERTIES TIMEOUT 300 PROCESSORS 4 SKIP_RETURN_CODE 77)
  endforeach()
endif()

pkg_search_module(SCALAPACK QUIET IMPORTED_TARGET GLOBAL scalapack-${mpi_flavour} scalapack)
if(NOT SCALAPACK_FOUND)
  add_test(NAME pgemm_test_needs_scalapack COMMAND sh -c "exit 77")
  set_tests_properties(pgemm_test_needs_scalapack PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

foxgrid_add_suite(pgemm_test RANKS 1 2 3 4 6 9 SOURCES pgemm_test.cpp)
target_link_libraries(pgemm_test_suite INTERFACE PkgConfig::SCALAPACK ${CMAKE_DL_LIBS})
target_link_libraries(pgemm_test PRIVATE foxgrid_scalapack PkgConfig::SCALAPACK ${CMAKE_DL_LIBS})
