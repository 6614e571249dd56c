#!/usr/bin/env bash
# run-checks.sh BIN [--quick] [--report FILE]: the tests and benchmarks of gpu-check.sh.
# Exits with 0 if every step passed, 77 if there is no GPU, and else 1.
set -uo pipefail
bin=$1
shift
report=gpu-report.txt
# The items of a scan as a power of two; the edges of two Poisson cubes and of a dense square; n.
items=28 large=216 small=46 dense=128 gemm=8192 runs=(--repeats 5)
while (($# > 0)); do
  case $1 in
    --quick) items=12 large=8 small=4 dense=4 gemm=64 runs=(--repeats 1 --iterations 4) ;;
    --report) report=${2:?--report needs a file} && shift ;;
    *) echo "There is no option $1; the options are --quick and --report FILE." >&2 && exit 2 ;;
  esac
  shift
done

# Leaves three of the eight minutes for a build.
deadline=$((SECONDS + 290))
details=$(mktemp)
trap 'rm "$details"' EXIT
summary=""
status=0

# step NAME SECONDS COMMAND...
step() {
  local name=$1 limit=$2 start=$SECONDS outcome
  shift 2
  ((limit > deadline - SECONDS)) && limit=$((deadline - SECONDS))
  printf '\n== %s\n' "$name" >>"$details"
  if ((limit < 1)); then
    outcome="NO TIME"
  else
    timeout -k 3 "$limit" "$@" </dev/null >>"$details" 2>&1
    case $? in
      0) outcome=passed ;;
      77) outcome=skipped ;;
      124 | 137) outcome="TIMED OUT" ;;
      *) outcome=FAILED ;;
    esac
  fi
  [[ $outcome == passed ]] || status=1
  printf -v outcome '%-9s %4d s  %s\n' "$outcome" $((SECONDS - start)) "$name"
  printf %s "$outcome"
  summary+=$outcome
}

finish() {
  {
    echo "$("$bin/foxgrid" --version) on $(uname -n), $(date -u +%F)"
    nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null
    printf '\n%s' "$summary"
    cat "$details"
  } >"$report"
  echo "The report is in $report."
  exit "$1"
}

if ! "$bin/foxgrid" scan gen:iota:1 --device cuda --quiet >/dev/null 2>"$details" &&
  grep "not available" "$details"; then
  summary=$'skipped: there is no GPU, so nothing ran\n'
  finish 77
fi
gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU')
[[ -z ${CUDA_VISIBLE_DEVICES:-} ]] || gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | wc -l)
export FOXGRID_TEST_DEVICE=cuda
tests=("$bin"/*_real)
suites=("$bin/gpu_suites_real" --gtest_brief=1 '--gtest_filter=-*SparseProduct*:SparseLayout*')
foxgrid=("$bin/foxgrid" bench --device cuda "${runs[@]}")

step "devices" 30 "$bin/foxgrid" devices --device cuda
step "CG beside cuSPARSE, large (target: vendor takes 1.5 times)" 60 "${foxgrid[@]}" solve "gen:poisson3d:$large"
step "CG beside cuSPARSE, small (target: vendor takes 3 times)" 20 "${foxgrid[@]}" solve "gen:poisson3d:$small"
step "a solve with no flags" 30 "$bin/foxgrid" solve "gen:poisson3d:$((2 * small))" --device cuda
step "dense Jacobi's three kernels" 60 "${foxgrid[@]}" solve "gen:poisson2d:$dense" --layout dense
step "gemm beside cuBLAS" 60 "$bin/bench_cublas" "$gemm"
step "scan, select and partition beside CUB" 90 "$bin/bench_cub" "$items"

for test in "${tests[@]}"; do step "$(basename "$test")" 60 "$test" --gtest_brief=1; done
step "the suites on 2 ranks over MPI" 90 env FOXGRID_TEST_TRANSPORT=mpi mpirun -n 2 "${suites[@]}"
if ((gpus > 1)); then
  all=(mpirun -n "$gpus")
  step "the network" 20 "${all[@]}" "${foxgrid[@]}" network
  step "CG on $gpus GPUs" 60 "${all[@]}" "${foxgrid[@]}" solve "gen:poisson3d:$large"
  step "gemm on $gpus GPUs" 60 "${all[@]}" "$bin/bench_cublas" $((2 * gemm))
  for test in gpu_network_test vendor_cg_test; do
    step "$test on $gpus GPUs" 60 "${all[@]}" "$bin/${test}_real" --gtest_brief=1
  done
  # Each test connects NCCL anew, which is slow, so these are the ones that use it in all its ways.
  step "the suites on $gpus ranks over NCCL" 90 env FOXGRID_TEST_TRANSPORT=nccl "${all[@]}" \
    "${suites[@]}" '--gtest_filter=BesideTheCpu*:Gemm.*:Preconditioners.Pipelined*:Sweeps.Match*'
else
  summary+=$'There is one GPU, so no data went between ranks over NCCL.\n'
fi

sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
if [[ -z $sanitizer ]]; then
  summary+=$'compute-sanitizer was not found.\n'
  finish $status
fi
# The tests provoke errors of the runtime's calls on purpose.
sanitized=("$sanitizer" --error-exitcode 1 --report-api-errors no)
kernels=("$bin/gpu_suites_real" --gtest_brief=1 '--gtest_filter=BesideTheCpu*:DenseKernels*')
step "the solvers' kernels under memcheck" 60 "${sanitized[@]}" "${kernels[@]}"
step "the solvers' kernels under racecheck" 60 "${sanitized[@]}" --tool racecheck "${kernels[@]}"
for test in "${tests[@]}"; do
  [[ $test == *gpu_suites_real ]] && continue
  step "$(basename "$test") under memcheck" 60 "${sanitized[@]}" "$test" --gtest_brief=1
done
finish $status
