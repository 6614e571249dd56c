#!/usr/bin/env bash
# check_no_spills.sh PTX REPORT: ptxas's report shows no local memory in any entry point.
set -euo pipefail
entries=$(grep -c '\.entry' "$1")
clean=$(grep -c ' 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads' "$2")
echo "$clean of $entries entry points use no local memory"
if ((clean != entries)); then
  cat "$2"
  exit 1
fi
