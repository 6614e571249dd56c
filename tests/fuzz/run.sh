#!/usr/bin/env bash
# Fuzzes the parsers one after another, and stops at the first finding.
#
#   cmake --preset fuzz && cmake --build build-fuzz --target fuzz_parser
#   tests/fuzz/run.sh [SECONDS [TARGET...]]
#
# Each target keeps its corpus and findings in build-fuzz/fuzz/TARGET. Seeds come from seeds.py, and
# from ../shared/formats and ../shared/exports if they are there. To repeat a finding, run
#   tests/one-host.sh build-fuzz/bin/fuzz_parser --target=TARGET FILE
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(mtx plain hb petsc numpy array octave petsc-text hypre amgx abaqus inp)

declare -A samples=(
  [mtx]='\.mtx$'
  [plain]='\.(txt|csv)$'
  [hb]='\.(r.a|psa|rb)$'
  [petsc]='/petsc_[^.]*$'
  [numpy]='\.np[yz]$'
  [array]='(\.txt|\.csv|array.*\.mtx|vector\.npy)$'
  [octave]='/octave_'
  [petsc-text]='/exports/petsc_'
  [hypre]='/hypre\.'
  [amgx]='/amgx_'
  [abaqus]='/abaqus_'
  [inp]='\.inp$'
)

for target in "${targets[@]}"; do
  folder=build-fuzz/fuzz/$target
  mkdir -p "$folder/corpus"
  "${PYTHON:-/usr/bin/python3}" tests/fuzz/seeds.py "$target" "$folder/corpus"
  for file in ../shared/{formats,exports}/*; do
    if [[ $file =~ ${samples[$target]} ]]; then install -m 644 "$file" "$folder/corpus"; fi
  done
  echo "== $target"
  time tests/one-host.sh build-fuzz/bin/fuzz_parser "--target=$target" "$folder/corpus" \
    -artifact_prefix="$folder/" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
    -malloc_limit_mb=256 -detect_leaks=0 -print_final_stats=1
done
