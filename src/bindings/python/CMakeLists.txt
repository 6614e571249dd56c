# The package is put together in build/python. pyproject.toml installs only the compiled module.
if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/cmake/install-dependencies.sh --python scipy
    OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(python)
    find_program(Python_EXECUTABLE ${python})
  endif()
endif()
set(need QUIET)
if(FOXGRID_PYTHON)
  set(need REQUIRED)
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module GLOBAL)
if(Python_FOUND)
  set(PYBIND11_NOPYTHON ON)
  find_package(pybind11 2.10 ${need} CONFIG)
endif()
if(NOT pybind11_FOUND)
  return()
endif()

# Objects of their own, so that the tests can also link them with the stand-in GPU.
foxgrid_add_library(foxgrid_python_objects OBJECT
  context.cpp
  files.cpp
  gemm.cpp
  module.cpp
  primitives.cpp
  solver.cpp)
foxgrid_hide_symbols(foxgrid_python_objects)
target_link_libraries(foxgrid_python_objects PUBLIC foxgrid PRIVATE pybind11::headers Python::Module)
target_compile_options(foxgrid_python_objects PRIVATE -O1)  # the work is done in the library
set_target_properties(foxgrid_python_objects PROPERTIES UNITY_BUILD ON)

# Makes the package `foxgrid` in that folder of the build.
function(foxgrid_add_python_package target folder)
  set(package ${PROJECT_BINARY_DIR}/${folder}/foxgrid)
  set(sources ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/foxgrid)
  foxgrid_add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE foxgrid_python_objects)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _core
    PREFIX ""
    SUFFIX .${FOXGRID_PYTHON_ABI}.so
    LIBRARY_OUTPUT_DIRECTORY ${package}
    INSTALL_RPATH_USE_LINK_PATH ON)
  file(GLOB files CONFIGURE_DEPENDS ${sources}/*.py ${sources}/*.pyi ${sources}/py.typed)
  add_custom_target(${target}_files
    COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${files} ${package})
  add_dependencies(${target} ${target}_files)
endfunction()

set(FOXGRID_PYTHON_ABI ${Python_SOABI} CACHE INTERNAL "")
foxgrid_add_python_package(foxgrid_python python)
target_link_options(foxgrid_python PRIVATE LINKER:--exclude-libs,ALL)
if(SKBUILD)
  install(TARGETS foxgrid_python LIBRARY DESTINATION foxgrid COMPONENT python)
endif()
