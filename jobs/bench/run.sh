#!/usr/bin/env bash
# Builds and runs the benchmarks beside the peers, and prints the tables of docs/performance.md.
# Name some (cg, amg, gemm, pgemm, primitives, read) to run only those. RANKS sets the number of ranks, one to a core.
# The table of pgemm is that of docs/scalapack.md.
set -euo pipefail
cd "$(dirname "$0")/../.."

cmake/install-dependencies.sh build bench >&2
cmake/build.sh bench >&2

# A rank has a core to itself, so it is pinned there and does not yield.
export OMPI_MCA_rmaps_base_oversubscribe=0 OMPI_MCA_hwloc_base_binding_policy=core
export OMPI_MCA_mpi_yield_when_idle=0
(($# > 0)) || set -- cg amg gemm pgemm primitives read
for name in "$@"; do
  if [[ $name == primitives ]]; then
    # Its peers are threads in one process.
    OMPI_MCA_hwloc_base_binding_policy=none tests/one-host.sh "build/bin/bench_$name"
  else
    tests/one-host.sh mpirun -n "${RANKS:-2}" "build/bin/bench_$name"
  fi
  echo
done
