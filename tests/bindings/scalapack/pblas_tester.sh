#!/usr/bin/env bash
# Runs ScaLAPACK's Level 3 PBLAS tester with the drop-in preloaded: on its own input, and on a
# harder one. It always exits with 0, so its report is read.
# Usage: pblas_tester.sh FOLDER s|d|c|z LIBRARY MPIEXEC RANKS_FLAG
set -euo pipefail
folder=$1 precision=$2 library=$3 launcher=("${@:4}")
tester=$folder/${precision}pb3tst
input=P${precision^^}BLAS3TST.dat
routine=P${precision^^}GEMM
if [[ ! -x $tester ]]; then
  echo "Skipped: there is no $tester (Debian's scalapack-mpi-test)."
  exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Takes settings for the environment.
run_tester() {
  "${launcher[@]}" 4 env LD_PRELOAD="$library" FOXGRID_PGEMM_VERBOSE=1 "$@" "$tester" >report 2>log
}

fail() {
  cat report log
  echo "Failed: $1"
  exit 1
}

expect_passes() {
  grep -qE "$routine +$1 +$1 +0 +0" report || fail "$routine did not pass $1 cases of $1"
  grep -q 'Error-exit tests completed' report || fail "the error exits were not tested"
  if grep -q ERROR report log; then fail "the tester reports an error"; fi
  (($(grep -c "^foxgrid: $routine " log) >= $1)) || fail "the drop-in was not the one called"
  grep -E "$routine +$1" report
}

cp "$folder/$input" .
run_tester || fail "the tester ended early"
expect_passes 16

# Replaces the values on the line with this label.
set_values() { sed -i -E "s/^.*[[:space:]]($1)[[:space:]]*$/$2 \1/" "$input"; }
set_values 'number of process grids.*' 5
set_values 'number of tests problems' 8
set_values 'values of TRANSA' "'N' 'N' 'N' 'T' 'T' 'C' 'C' 'T'"
set_values 'values of TRANSB' "'N' 'T' 'C' 'N' 'T' 'N' 'C' 'C'"
set_values 'values of IMB_A' '1 9 2 3 7 1 4 2'
set_values 'values of NB_A' '3 1 6 2 2 5 4 9'
set_values 'values of INB_B' '8 1 3 3 1 2 9 4'
set_values 'values of MB_B' '2 7 1 4 2 3 4 6'
set_values 'values of RSRC_A' '0 -1 0 0 0 -1 0 0'
set_values 'values of CSRC_B' '0 0 -1 0 0 -1 0 0'
set_values 'values of RSRC_C' '0 0 0 -1 0 -1 0 0'
set_values 'values of CSRC_C' '0 0 0 0 -1 -1 0 0'
set_values 'values of IA' '2 1 9 3 1 12 6 11'
set_values 'values of JC' '7 4 1 7 9 2 1 15'
sed -i -E "/^$routine/! s/^(P[A-Z0-9]+ +)T/\1F/" "$input"
run_tester FOXGRID_PGEMM_WORKSPACE=2K || fail "the tester ended early"
expect_passes 40

if run_tester FOXGRID_PGEMM_WORKSPACE=plenty; then fail "a bad setting was accepted"; fi
(($(grep -c "error: $routine: FOXGRID_PGEMM_WORKSPACE is 'plenty'" log) == 1)) ||
  fail "a bad setting was not named once"
