#!/usr/bin/env bash
# catch_mutants.sh PROGRAM MUTANT...: the tests must pass with no mutant, and fail with each.
set -uo pipefail
program=$1
shift
ulimit -c 0

FOXGRID_MUTANT='' "$program" --gtest_brief=1 || exit 1
status=0
for mutant in "$@"; do
  if output=$(FOXGRID_MUTANT=$mutant timeout 60 "$program" --gtest_fail_fast 2>&1); then
    echo "$mutant SURVIVED"
    status=1
  elif reason=$(grep -m 1 -E 'FAILED|stand-in GPU:|Segmentation|Sanitizer|runtime error' <<<"$output"); then
    echo "$mutant was caught: $reason"
  else
    echo "$mutant failed, but not in a test: $output"
    status=1
  fi
done
exit $status
