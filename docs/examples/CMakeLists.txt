# The examples, as a project of their own: cmake -S docs/examples -B examples && cmake --build examples
cmake_minimum_required(VERSION 3.25)
project(foxgrid_examples LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

# An installed foxgrid, or else one that is fetched and built here.
set(FOXGRID_URL "" CACHE STRING "A git repository of foxgrid")
if(FOXGRID_URL)
  include(FetchContent)
  FetchContent_Declare(foxgrid GIT_REPOSITORY ${FOXGRID_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(foxgrid)
else()
  find_package(foxgrid REQUIRED)
endif()

foreach(name beam heat multiply scan)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE foxgrid::foxgrid)
endforeach()

add_executable(solve_c solve.c)
target_link_libraries(solve_c PRIVATE foxgrid::foxgrid)

if(CMAKE_Fortran_COMPILER)
  add_executable(solve_fortran solve.f90)
  target_link_libraries(solve_fortran PRIVATE foxgrid::fortran)
endif()
