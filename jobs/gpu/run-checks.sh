#!/usr/bin/env bash
# run-checks.sh BIN [--quick] [--report FILE] [--seconds N]: the tests and benchmarks of gpu-check.sh.
# Exits with 0 if every step passed, 77 if there is no GPU, and else 1.
set -uo pipefail
bin=$1
shift
report=gpu-report.txt
seconds=540
# The items of a scan as a power of two; the edges of Poisson cubes and of a dense square; n.
items=28 large=216 middle=160 small=46 dense=128 gemm=8192 runs=(--repeats 5)
refuse() { echo "$1" >&2 && exit 2; }
while (($# > 0)); do
  case $1 in
    --quick) items=12 large=8 middle=12 small=4 dense=4 gemm=64 runs=(--repeats 1 --iterations 4) ;;
    --report) report=${2:?--report needs a file} && shift ;;
    --seconds) seconds=${2:-} && shift ;;
    *) refuse "There is no option $1; the options are --quick, --report FILE and --seconds N." ;;
  esac
  shift
done
[[ $seconds =~ ^[1-9][0-9]*$ ]] || refuse "--seconds needs a positive whole number."
: >"$report" || refuse "The report cannot be written; --report FILE names another place."

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
{
  echo "$("$bin/foxgrid" --version) on $(uname -n), $(date -u +%F)"
  timeout 10 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null
  printf 'LD_LIBRARY_PATH=%s\n\n' "${LD_LIBRARY_PATH:-}"
} >"$work/summary"
: >"$work/details"
status=0

# The report is written anew after each line, so a run that is killed still leaves one.
tell() {
  echo "$1" | tee -a "$work/summary"
  cat "$work/summary" "$work/details" >"$report"
}

finish() {
  echo "The report is in $report."
  exit "$1"
}

# The steps that follow must end by this percentage of the time, so a hang cannot take all of it.
until_percent() { deadline=$((seconds * $1 / 100)); }

# step NAME SECONDS COMMAND...
# If `peer` is set, the step passes only if its output matches that pattern.
step() {
  local name=$1 limit=$2 start=$SECONDS outcome
  shift 2
  ((limit > deadline - SECONDS)) && limit=$((deadline - SECONDS))
  : >"$work/output"
  if ((limit < 1)); then
    outcome="NO TIME"
  else
    timeout -k 3 "$limit" "$@" </dev/null >"$work/output" 2>&1
    case $? in
      0) outcome=passed ;;
      77) outcome=skipped ;;
      124 | 137) outcome="TIMED OUT" ;;
      *) outcome=FAILED ;;
    esac
  fi
  if [[ $outcome == passed && -n $peer ]] && ! grep -qE "$peer" "$work/output"; then
    outcome="NO PEER"
  fi
  printf '\n== %s\n' "$name" | cat - "$work/output" >>"$work/details"
  tell "$(printf '%-9s %4d s  %s' "$outcome" $((SECONDS - start)) "$name")"
  [[ $outcome == passed ]] && return
  status=1
  tail -n 8 "$work/output"
}
peer=""

# race PATTERN NAME SECONDS COMMAND...: a timing, whose peer prints a line that matches the pattern.
race() { peer=$1 step "${@:2}"; }

run_tests() {
  local test
  step "devices" 30 "$bin/foxgrid" devices --device cuda
  step "the solvers' kernels beside the CPU's" 30 "${kernels[@]}"
  step "NCCL on one GPU" 40 "$bin/nccl_alone_test_real" --gtest_brief=1
  for test in "${tests[@]}"; do step "$(basename "$test")" 60 "$test" --gtest_brief=1; done
  step "the suites on 1 rank" 90 "${suites[@]}"
  if ((gpus > 1)); then
    for test in gpu_network_test vendor_cg_test; do
      step "$test on $gpus GPUs" 60 "${all[@]}" "$bin/${test}_real" --gtest_brief=1
    done
    # Each test connects NCCL anew, which is slow, so these are the ones that use it in all its ways.
    step "the suites on $gpus ranks over NCCL" 90 env FOXGRID_TEST_TRANSPORT=nccl "${all[@]}" \
      "${suites[@]}" '--gtest_filter=BesideTheCpu*:Gemm.*:Preconditioners.Pipelined*:Sweeps.Match*'
  else
    tell "There is one GPU, so NCCL sent data only from a rank to itself."
  fi
  step "the suites on 2 ranks over MPI" 90 env FOXGRID_TEST_TRANSPORT=mpi mpirun -n 2 "${suites[@]}" \
    '--gtest_filter=-*SparseProduct*:SparseLayout*'
}

run_benchmarks() {
  local bench=("$bin/foxgrid" bench --device cuda "${runs[@]}")
  local matrix device
  local cusparse='^vendor .* times the first' cublas='^f32 reaches .* of cuBLAS'
  race "$cusparse" "CG beside cuSPARSE, large (target: vendor takes 1.5 times)" 60 \
    "${bench[@]}" solve "gen:poisson3d:$large"
  race "$cusparse" "CG beside cuSPARSE, small (target: vendor takes 3 times)" 20 \
    "${bench[@]}" solve "gen:poisson3d:$small"
  race "$cublas" "gemm beside cuBLAS" 60 "$bin/bench_cublas" "$gemm"
  race '^partition ' "scan, select and partition beside CUB" 90 "$bin/bench_cub" "$items"
  step "the variants of the solvers' kernels" 90 "$bin/bench_tuning" "$middle"
  step "a solve with no flags" 30 "$bin/foxgrid" solve "gen:poisson3d:$((2 * small))" --device cuda
  for matrix in "poisson3d:$middle" "elasticity3d:$((2 * small))x${small}x$small"; do
    for device in cuda cpu; do
      step "multigrid's set-up and solve, $matrix on $device" 30 \
        "$bin/foxgrid" solve "gen:$matrix" --precond amg --device "$device"
    done
  done
  step "dense Jacobi's three kernels" 60 "${bench[@]}" solve "gen:poisson2d:$dense" --layout dense
  ((gpus > 1)) || return
  step "the network" 20 "${all[@]}" "${bench[@]}" network --transport nccl
  race "$cusparse" "CG on $gpus GPUs" 60 \
    "${all[@]}" "${bench[@]}" solve "gen:poisson3d:$large" --transport nccl
  race "$cublas" "gemm on $gpus GPUs" 60 "${all[@]}" "$bin/bench_cublas" $((2 * gemm))
}

run_sanitizers() {
  local sanitizer test
  if ! sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer); then
    tell "compute-sanitizer was not found."
    return
  fi
  # The tests provoke errors of the runtime's calls on purpose.
  local sanitized=("$sanitizer" --error-exitcode 1 --report-api-errors no)
  step "the solvers' kernels under memcheck" 60 "${sanitized[@]}" "${kernels[@]}"
  step "the solvers' kernels under racecheck" 60 "${sanitized[@]}" --tool racecheck "${kernels[@]}"
  for test in "${tests[@]}"; do
    step "$(basename "$test") under memcheck" 60 "${sanitized[@]}" "$test" --gtest_brief=1
  done
}

if ! timeout -k 3 30 "$bin/foxgrid" scan gen:iota:1 --device cuda --quiet >/dev/null 2>"$work/output" &&
  cause=$(grep "not available" "$work/output"); then
  tell "$cause"
  tell "skipped: there is no GPU, so nothing ran"
  finish 77
fi
gpus=$(timeout 10 nvidia-smi -L 2>/dev/null | grep -c '^GPU')
[[ -z ${CUDA_VISIBLE_DEVICES:-} ]] || gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | wc -l)
all=(mpirun -n "$gpus")
export FOXGRID_TEST_DEVICE=cuda
suites=("$bin/gpu_suites_real" --gtest_brief=1)
kernels=("${suites[@]}" '--gtest_filter=BesideTheCpu*:DenseKernels*:LongRows*')
tests=()
for test in "$bin"/*_real; do
  [[ $test == */gpu_suites_real || $test == */nccl_alone_test_real ]] || tests+=("$test")
done

until_percent 50
run_tests
until_percent 88
run_benchmarks
# The rest is for ending a step that ignores its signal.
until_percent 99
run_sanitizers
finish $status
