#!/usr/bin/env bash
# check_machine_code.sh NVCC ARCHITECTURE: tiles move in 128-bit words, and no kernel spills.
set -euo pipefail
nvcc=$1
architecture=$2
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

"$nvcc" -std=c++20 --fmad=false -I "$here/../../.." -arch="$architecture" -ptx \
  -o "$work/kernels.ptx" "$here/machine_code.cu"
"$nvcc" -arch="$architecture" -cubin -Xptxas=-v -o "$work/kernels.cubin" "$work/kernels.ptx" \
  2>"$work/report"

# Tiles are loaded with the streaming hint, which tells their loads from those of the carry. Each
# fetch has one narrow load, for its head and tail.
awk -v expected="$(grep -c '^template class' "$here/machine_code.cu")" '
  /\.entry/ { kernel = $0 ~ /run_tiles/ ? $0 : ""; if (kernel) kernels[kernel] }
  /ld\.global\.cs\.v4\.u32/ { ++wide[kernel]; next }
  /ld\.global\.cs/ { ++narrow[kernel] }
  /st\.global\.v4\.u32/ { ++stores[kernel] }
  END {
    for (kernel in kernels) {
      ++found
      if (wide[kernel] && stores[kernel] && narrow[kernel] <= (kernel ~ /FlagRule/ ? 2 : 1)) continue
      printf "%d wide loads, %d narrow loads and %d wide stores in %s\n",
        wide[kernel], narrow[kernel], stores[kernel], kernel
      failed = 1
    }
    print found + 0, "of", expected, "kernels were read"
    exit failed || found != expected
  }' "$work/kernels.ptx"

"$here/../check_no_spills.sh" "$work/kernels.ptx" "$work/report"
