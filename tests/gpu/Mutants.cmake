# Writes a copy of some kernels under `mutated_root`, with the faults that `mutants` names. The
# environment's FOXGRID_MUTANT switches one on, so one build serves for all.

# `file` is a name without its folder and extension. In `faulty`, MUTANT is true if this fault is on.
function(foxgrid_mutate name file original faulty)
  string(FIND "${text_of_${file}}" "${original}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "The mutant ${name} needs this in ${file}: ${original}")
  endif()
  string(LENGTH "${original}" length)
  math(EXPR end "${at} + ${length}")
  string(SUBSTRING "${text_of_${file}}" 0 ${at} before)
  string(SUBSTRING "${text_of_${file}}" ${end} -1 after)
  string(REPLACE MUTANT "FOXGRID_IS_MUTANT(\"${name}\")" faulty "${faulty}")
  set(text_of_${file} "${before}${faulty}${after}" PARENT_SCOPE)
  set(mutants ${mutants} ${name} PARENT_SCOPE)
endfunction()

# Takes files in kernels/cuda, and makes a mutant for the lack of each barrier.
macro(foxgrid_read_for_mutants)
  set(mutated_root ${CMAKE_CURRENT_BINARY_DIR}/mutated)
  set(mutated_files ${ARGN})
  set(mutants "")
  foreach(file IN LISTS mutated_files)
    set(path ${PROJECT_SOURCE_DIR}/kernels/cuda/${file})
    cmake_path(GET path STEM stem)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text_of_${stem})
    set(number 0)
    while(text_of_${stem} MATCHES "__syncthreads[(][)]")
      math(EXPR number "${number} + 1")
      # The parentheses keep it from being found again.
      foxgrid_mutate(no_barrier_${number}_in_${stem} ${stem}
        "__syncthreads()" "{ if (!MUTANT) (__syncthreads)(); }")
    endwhile()
  endforeach()
endmacro()

function(foxgrid_write_mutants namespace)
  foreach(file IN LISTS mutated_files)
    cmake_path(GET file STEM stem)
    string(REPLACE "namespace foxgrid::detail::cuda {" "namespace ${namespace} {" text "${text_of_${stem}}")
    file(CONFIGURE OUTPUT ${mutated_root}/kernels/cuda/${file} @ONLY
      CONTENT "#include \"gpu/kernels/mutant.hpp\"\n@text@")
  endforeach()
endfunction()

function(foxgrid_catch_mutants program)
  add_test(NAME ${program}_are_caught
    COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels/catch_mutants.sh $<TARGET_FILE:${program}> ${mutants})
  set_tests_properties(${program}_are_caught PROPERTIES TIMEOUT 300)
endfunction()
