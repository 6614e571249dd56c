foxgrid_read_for_mutants(block_scan.cuh loader.cuh look_back.cuh partition.cuh partition_tile.cuh
  scan.cuh scan_tile.cuh stage.cuh thread_scan.cuh tiles.cuh warp_scan.cuh bits.cuh)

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

# A namespace of its own keeps the copy apart from the library's kernels in one program.
foxgrid_write_mutants("foxgrid::detail::cuda::inline mutated")
