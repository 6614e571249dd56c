# These start MPI in their own process, so they are kept apart from the rest of pytest's.
function(foxgrid_add_python_test name ranks file path)
  set(command ${Python_EXECUTABLE} -B -m pytest -p no:cacheprovider --color=no ${file})
  if(ranks GREATER 1)
    # mpi4py ends the job when a rank fails.
    list(INSERT command 2 -m mpi4py)
    list(PREPEND command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks})
    list(APPEND command --exitfirst)
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh ${command}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks} SKIP_RETURN_CODE 5
    ENVIRONMENT "FOXGRID_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/${path}")
endfunction()

if(NOT TARGET foxgrid_python)
  add_test(NAME python_tests_need_pybind11 COMMAND sh -c "exit 77")
  set_tests_properties(python_tests_need_pybind11 PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

foxgrid_add_python_test(python_solves 1 check_solver.py python)
foxgrid_add_python_test(python_multiplies_scans_and_reads 1 check_arrays.py python)
foxgrid_add_python_test(python_on_3 3 check_ranks.py python)
if(CUDAToolkit_FOUND)
  foxgrid_add_python_test(python_on_standin 1 check_gpu_arrays.py python-on-standin)
endif()
if(TARGET foxgrid_petsc)
  foreach(ranks 1 3)
    foxgrid_add_python_test(petsc_plugin_on_${ranks} ${ranks} ../petsc/check_plugin.py python)
  endforeach()
endif()
