# Writes a copy of the kernels under `mutated_root`, with the faults that `mutants` names. The
# environment's FOXGRID_MUTANT switches one on, so one build serves for all.
set(mutated_root ${CMAKE_CURRENT_BINARY_DIR}/mutated)
set(mutants "")
set(files block_scan loader look_back partition partition_tile scan scan_tile stage thread_scan
  tiles warp_scan bits)

# In `faulty`, MUTANT is true if this fault is switched on.
function(foxgrid_mutate name file original faulty)
  string(FIND "${text_of_${file}}" "${original}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "The mutant ${name} needs this in kernels/cuda/${file}.cuh: ${original}")
  endif()
  string(LENGTH "${original}" length)
  math(EXPR end "${at} + ${length}")
  string(SUBSTRING "${text_of_${file}}" 0 ${at} before)
  string(SUBSTRING "${text_of_${file}}" ${end} -1 after)
  string(REPLACE MUTANT "FOXGRID_IS_MUTANT(\"${name}\")" faulty "${faulty}")
  set(text_of_${file} "${before}${faulty}${after}" PARENT_SCOPE)
  set(mutants ${mutants} ${name} PARENT_SCOPE)
endfunction()

foreach(file IN LISTS files)
  set(path ${PROJECT_SOURCE_DIR}/kernels/cuda/${file}.cuh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text_of_${file})
  # Every barrier is dropped in turn. The parentheses keep it from being found again.
  set(number 0)
  while(text_of_${file} MATCHES "__syncthreads\\(\\)")
    math(EXPR number "${number} + 1")
    foxgrid_mutate(no_barrier_${number}_in_${file} ${file}
      "__syncthreads()" "if (!MUTANT) (__syncthreads)()")
  endwhile()
endforeach()

foxgrid_mutate(tile_from_block_index tiles "return shared" "return MUTANT ? blockIdx.x : shared")
foxgrid_mutate(no_wait_for_a_slot look_back
  "spin_pause()" "if (MUTANT) return SlotState::prefix; else spin_pause()")
foxgrid_mutate(torn_slot look_back "is_whole &= " "is_whole &= MUTANT || ")
foxgrid_mutate(look_back_out_of_order look_back
  "op(earlier, value)" "(MUTANT ? op(value, earlier) : op(earlier, value))")
foxgrid_mutate(windows_out_of_order look_back
  "op(value, before)" "(MUTANT ? op(before, value) : op(value, before))")
foxgrid_mutate(short_piece_ignores_the_carry scan_tile
  "after = block.ends().after" "if (!MUTANT) after = block.ends().after")
foxgrid_mutate(tail_one_byte_long stage
  "if (const int i = cut.edge_byte(); i < bytes) {\n      store_word"
  "if (const int i = cut.edge_byte(); i < bytes + (MUTANT ? 1 : 0)) {\n      store_word")
foxgrid_mutate(unique_forgets_the_last_piece partition_tile
  "carry->has_previous = true" "carry->has_previous = !MUTANT")

foreach(file IN LISTS files)
  # A namespace of its own keeps the copy apart from the library's kernels in one program.
  string(REPLACE "namespace foxgrid::detail::cuda {" "namespace foxgrid::detail::cuda::inline mutated {"
    text "${text_of_${file}}")
  file(CONFIGURE OUTPUT ${mutated_root}/kernels/cuda/${file}.cuh @ONLY
    CONTENT "#include \"gpu/kernels/mutant.hpp\"\n@text@")
endforeach()
