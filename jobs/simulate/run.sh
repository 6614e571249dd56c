#!/usr/bin/env bash
# Runs foxgrid on a simulated cluster, with a rank on each node. Builds it first if need be.
#
#   jobs/simulate/run.sh 256 solve gen:poisson3d:64 --precond jacobi --iterations 64
#
# FOXGRID_CLUSTER names another SimGrid platform, whose hosts are node0, node1, ... at 1Gf.
# FOXGRID_BUILD names the build folder, whose objects it shares with the real command.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
build=${FOXGRID_BUILD:-$root/build}

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 RANKS [foxgrid's arguments]" >&2
  exit 2
fi
ranks=$1
shift

if ! grep -qs '^FOXGRID_SIMULATE:BOOL=ON' "$build/CMakeCache.txt" ||
  [[ ! -f $build/lib/foxgrid_simulated.so ]]; then
  "$root/cmake/install-dependencies.sh" build simulate >&2
  echo "Building the simulated command; this takes minutes unless foxgrid is built already." >&2
  cmake -S "$root" -B "$build" --log-level=WARNING -DFOXGRID_SIMULATE=ON >&2
fi
if ! log=$(cmake --build "$build" --target foxgrid_simulated --parallel "$(nproc)" 2>&1); then
  echo "$log" >&2
  exit 3
fi

hosts=$(mktemp)
trap 'rm -f "$hosts"' EXIT
seq -f 'node%.0f' 0 $((ranks - 1)) >"$hosts"

settings=(
  # The code between two MPI calls really runs, and takes the time that it takes here.
  smpi/host-speed:1Gf
  # Open MPI's choice of algorithm for each blocking collective.
  smpi/coll-selector:ompi
  # The links as described, without SimGrid's corrections for TCP over Ethernet.
  network/model:CM02 network/crosstraffic:0 network/TCP-gamma:0
  # Reading the clock and testing a request are free, but a probe is not, or a loop of probes would
  # never let the time advance.
  smpi/wtime:0 smpi/test:0 smpi/iprobe:2e-6
)
# The ranks share one copy of the program, and one thread, which leaves none for the watchdog.
export FOXGRID_WATCHDOG=0 OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1
unset OMP_PLACES OMP_PROC_BIND
# SimGrid times only the CPU.
export CUDA_VISIBLE_DEVICES=
# SimGrid brings in GSL's plain CBLAS, which would be called in place of OpenBLAS.
smpirun -wrapper "env LD_PRELOAD=libopenblas.so.0" \
  -quiet -no-privatize -np "$ranks" -hostfile "$hosts" \
  -platform "${FOXGRID_CLUSTER:-$here/fast.xml}" --log=root.thres:error \
  "${settings[@]/#/--cfg=}" "$build/lib/foxgrid_simulated.so" "$@"
