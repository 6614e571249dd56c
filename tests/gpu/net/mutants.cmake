# Adds to gpu_network_test a copy of the networks with faults in it, and a test for each fault. The
# tests use the copy if the environment has FOXGRID_MUTANT, which names the fault to switch on.
set(files nccl_network staged_network)
foreach(file IN LISTS files)
  set(path ${PROJECT_SOURCE_DIR}/mpi/${file}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text_of_${file})
endforeach()

# It runs the GpuTransport tests, unless a filter follows the name.
function(foxgrid_run_mutant name)
  set(filter ${ARGN} */GpuTransport.*)
  list(GET filter 0 filter)
  add_test(NAME network_mutant_${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/one-host.sh ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
      $<TARGET_FILE:gpu_network_test> --gtest_throw_on_failure
      --gtest_filter=${filter})
  set_tests_properties(network_mutant_${name} PROPERTIES TIMEOUT 60 ENVIRONMENT FOXGRID_MUTANT=${name})
endfunction()

# `symptom` must be in the output of a run with the fault.
function(foxgrid_mutate_network name file original faulty symptom)
  foxgrid_mutate(${name} ${file} "${original}" "${faulty}")
  set(text_of_${file} "${text_of_${file}}" PARENT_SCOPE)
  foxgrid_run_mutant(${name} ${ARGN})
  set_tests_properties(network_mutant_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${symptom}")
endfunction()

foxgrid_run_mutant(none)
set(wrong "Expected equality")
foxgrid_mutate_network(no_wait_before_nccl nccl_network
  "join(*stream_, on);\n    watched" "if (!MUTANT) join(*stream_, on);\n    watched" ${wrong})
foxgrid_mutate_network(no_wait_after_nccl nccl_network
  "join(on, *stream_);\n    if" "if (!MUTANT) join(on, *stream_);\n    if" ${wrong})
foxgrid_mutate_network(graph_out_of_turn nccl_network
  "join(on, *stream_);\n      replay" "if (!MUTANT) join(on, *stream_);\n      replay" "unordered streams")
foxgrid_mutate_network(no_group nccl_network
  "nccl_.check(nccl_.ncclGroupStart())" "if (!MUTANT) nccl_.check(nccl_.ncclGroupStart())"
  "outside a group")
foxgrid_mutate(no_group nccl_network
  "nccl_.check(nccl_.ncclGroupEnd())" "if (!MUTANT) nccl_.check(nccl_.ncclGroupEnd())")
foxgrid_mutate_network(send_and_receive_in_two_groups nccl_network
  "result = one;" "result = one;\n if (MUTANT) { ++next; break; }" "has finished no transfer")
foxgrid_mutate_network(no_wait_while_in_progress nccl_network
  "await_call(link);" "if (!MUTANT) await_call(link);" "${wrong}|while in progress")
foxgrid_mutate_network(abort_with_live_graphs nccl_network
  "destroy_graphs();\n    nccl_" "if (!MUTANT) destroy_graphs();\n    nccl_" "ncclCommAbort waits for ever"
  */BrokenNetwork.AnAbort*)
foxgrid_mutate_network(no_wait_before_staging staged_network
  "copies_->wait(*ready_);" "if (!MUTANT) copies_->wait(*ready_);" ${wrong})
foxgrid_mutate_network(no_wait_for_the_arrivals staged_network
  "copies_->synchronize();\n  }" "if (!MUTANT) copies_->synchronize();\n  }" ${wrong})

foreach(file IN LISTS files)
  string(REPLACE "namespace foxgrid::detail {" "namespace foxgrid::detail::mutated {"
    text "${text_of_${file}}")
  set(path ${CMAKE_CURRENT_BINARY_DIR}/mutated_${file}.cpp)
  file(CONFIGURE OUTPUT ${path} @ONLY CONTENT "#include \"gpu/kernels/mutant.hpp\"\n@text@")
  target_sources(gpu_network_test PRIVATE ${path})
  set_source_files_properties(${path} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()
