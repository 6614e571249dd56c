#!/usr/bin/env bash
# check_machine_code.sh NVCC ARCHITECTURE: the solvers' streams of values are loaded in 128-bit
# words, and no kernel spills.
set -euo pipefail
nvcc=$1
architecture=$2
root=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

printf '#include "kernels/cuda/solver/%s.cu"\n' dense sparse vector >"$work/kernels.cu"
"$nvcc" -std=c++20 --fmad=false -DNDEBUG -DFMT_USE_CONSTEXPR=1 -I "$root" -arch="$architecture" -ptx \
  -o "$work/kernels.ptx" "$work/kernels.cu"
"$nvcc" -arch="$architecture" --fmad=false -cubin -Xptxas=-v -o "$work/kernels.cubin" \
  "$work/kernels.ptx" 2>"$work/report"

# The matrix is read with the streaming hint, and the vectors with none.
awk -v wanted='multiply_sliced multiply_by_warps advance_cg turn_direction add_correction' '
  BEGIN { split(wanted, names) }
  /\.entry/ { kernel = ""; for (n in names) if (index($0, names[n])) { kernel = $0; kernels[kernel]; seen[n] } }
  /ld\.global\.cs\.v4\.u32/ || (kernel !~ /multiply/ && /ld\.global\.v4\.u32/) { ++wide[kernel]; next }
  /ld\.global\.cs/ { ++narrow[kernel] }
  END {
    for (n in names) if (!(n in seen)) { print names[n], "was not found"; failed = 1 }
    for (kernel in kernels) {
      if (wide[kernel] && !narrow[kernel]) continue
      printf "%d wide and %d narrow loads in %s\n", wide[kernel], narrow[kernel], kernel
      failed = 1
    }
    exit failed
  }' "$work/kernels.ptx"
"$(dirname "$0")/../check_no_spills.sh" "$work/kernels.ptx" "$work/report"
