#!/usr/bin/env bash
# check_machine_code.sh NVCC ARCHITECTURE: the solvers' streams of values are loaded in 128-bit
# words, the sparse product has few registers and many loads in flight, and no kernel spills.
set -euo pipefail
nvcc=$1
architecture=$2
root=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

printf '#include "kernels/cuda/solver/%s.cu"\n' dense methods setup sparse vector >"$work/kernels.cu"
"$nvcc" -std=c++20 --fmad=false -DNDEBUG -DFMT_USE_CONSTEXPR=1 -I "$root" -arch="$architecture" -ptx \
  -o "$work/kernels.ptx" "$work/kernels.cu"
"$nvcc" -arch="$architecture" --fmad=false -cubin -Xptxas=-v -o "$work/kernels.cubin" \
  "$work/kernels.ptx" 2>"$work/report"

# The matrix is read with the streaming hint, and the vectors with none.
awk -v wanted='multiply_sliced multiply_by_warps update_residual update_direction add_correction' '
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

# The matrix product reads its factors, and its panels in shared memory, in 128-bit words.
awk '
  /\.entry/ { kernel = $0 ~ /multiply_tiles/ ? $0 : "" }
  kernel && /ld\.global\.nc\.v4\.u32/ { wide[kernel] }
  kernel && /ld\.shared/ && !/\.(v4\..32|v2\..64)/ { narrow[kernel] }
  END {
    for (kernel in wide) found += !(kernel in narrow)
    print found + 0, "of 2 matrix products load wide words"
    exit found != 2
  }' "$work/kernels.ptx"

# Three blocks of 384 threads fit on a multiprocessor only with 56 registers or fewer. sm_75 has no
# room for so many threads.
if [[ $architecture != sm_75 ]]; then
  awk '
    /Compiling entry/ { kernel = $0 ~ /(multiply_sliced|update_residual|update_direction)Id/ ? $7 : "" }
    kernel && $4 == "Used" { ++found; if ($5 > 56) { print $5, "registers in", kernel; failed = 1 } }
    END { print found + 0, "of 7 register counts were read"; exit failed || found != 7 }' "$work/report"
fi

# A batch of three mirrored steps loads 6 values and 6 entries of x before it multiplies. Other
# steps load their values in 128-bit words. The compensated product, Fusion 2, has smaller batches.
awk '
  /\.entry/ { kernel = $0 ~ /multiply_slicedId.*FusionE[013]E/ ? $0 : ""; loads = 0 }
  /fma\.rn|ld\.global.*\.v4\./ { loads = 0 }
  kernel && /ld\.global\.nc\.v2\.u32/ && ++loads == 12 { batched[kernel] }
  END {
    for (kernel in batched) ++found
    print found + 0, "of 3 products batch their mirrored loads"
    exit found != 3
  }' "$work/kernels.ptx"
"$(dirname "$0")/../check_no_spills.sh" "$work/kernels.ptx" "$work/report"
