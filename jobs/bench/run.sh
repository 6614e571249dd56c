#!/usr/bin/env bash
# Builds and runs the benchmarks beside the peers. It prints the table of docs/performance.md, and
# draws build/performance.png. Name some parts to run only those:
#   cg small amg direct krylov steps file kernels gemm layers bits network primitives   the table
#   plugin python setup                                                          the same, for PETSc, Python and multigrid's set-up
#   meshes read pgemm busy                                                       tables of their own, run only if named
# RANKS is the number of ranks, one to a core. MATRICES is a folder of small systems in Matrix
# Market files. INPUTS is where the large ones are written and kept, 2 GB in all.
# PROBLEMS is a folder with the systems that direct.py and meshes.py name, and with transport.petsc.
# HOSTS is a launcher, called as `HOSTS 2 PROGRAM...`, that puts a rank on each of two hosts and
# limits their links to $RATE.
set -euo pipefail
cd "$(dirname "$0")/../.."
ranks=${RANKS:-2}
inputs=${INPUTS:-build/bench-inputs}
hosts=${HOSTS:-../shared/hosts.sh}

cmake/install-dependencies.sh build bench scaling >&2
cmake/build.sh bench >&2
python=$(cmake/install-dependencies.sh --python matplotlib)

# A rank has a core to itself, so it is pinned there and does not yield.
export OMPI_MCA_rmaps_base_oversubscribe=0 OMPI_MCA_hwloc_base_binding_policy=core
export OMPI_MCA_mpi_yield_when_idle=0
on_ranks() { tests/one-host.sh mpirun -n "$ranks" "build/bin/bench_$1" "${@:2}" </dev/null; }
sharing_cores() {
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none \
    OMPI_MCA_mpi_yield_when_idle=1 on_ranks "$@"
}

# A folder may also hold vectors and coordinates, which are dense arrays.
small=()
for file in ${MATRICES:+"$MATRICES"/*.mtx*}; do
  if [[ $(zcat -f "$file" | head -n 1) == *coordinate* ]]; then small+=("$file"); fi
done

on_two_hosts() {
  local times
  if [[ ! -x $hosts ]] || ! read -ra times < <(RATE='' "$hosts" 2 "$PWD/build/bin/bench_gemm" unlimited </dev/null); then
    echo "HOSTS could not start two hosts, so no network."
    return
  fi
  RATE=1gbit "$hosts" 2 "$PWD/build/bin/bench_gemm" limited "${times[@]}" </dev/null
}

run_part() {
  case $1 in cg | amg | file | kernels) mkdir -p "$inputs" && on_ranks inputs "$inputs" ;; esac
  case $1 in
  cg)
    on_ranks cg "$inputs"
    if [[ ${PROBLEMS:-} ]]; then on_ranks cg "$PROBLEMS" 11 meshes; fi
    ;;
  amg) on_ranks amg "$inputs" ;;
  steps)
    cmake/install-dependencies.sh meshes >&2
    mkdir -p "$inputs"
    "$(cmake/install-dependencies.sh --python gmsh)" jobs/bench/heat_mesh.py "$inputs"
    on_ranks steps "$inputs"
    ;;
  kernels) on_ranks kernels "$inputs" "${small[@]:0:1}" ;;
  file) tests/one-host.sh "$python" jobs/bench/file_to_solution.py build/bin "$inputs" "$ranks" ;;
  direct)
    [[ ${PROBLEMS:-} ]] || { echo "No PROBLEMS, so no factorizations." && return; }
    tests/one-host.sh "$python" jobs/bench/direct.py build/bin "$PROBLEMS" "$ranks"
    ;;
  setup)
    for name in heat_p1 reservoir; do
      OMPI_MCA_hwloc_base_binding_policy=none GOMP_SPINCOUNT=300000 on_ranks setup "${PROBLEMS:?}/$name.petsc"
    done
    ;;
  meshes)
    tests/one-host.sh "$(cmake/install-dependencies.sh --python scipy)" \
      jobs/bench/meshes.py build/bin "${PROBLEMS:?}" --ranks "$ranks"
    ;;
  krylov)
    [[ ${PROBLEMS:-} ]] || { echo "No PROBLEMS, so no other Krylov methods." && return; }
    on_ranks krylov "$PROBLEMS/transport.petsc" solves
    on_ranks krylov "$PROBLEMS/transport.petsc" iterations
    on_ranks krylov "$PROBLEMS/heat_p1.petsc" minres
    ;;
  plugin)
    cmake/install-dependencies.sh petsc-examples >&2
    tests/one-host.sh "$python" jobs/bench/petsc_plugin.py build/lib/libfoxgrid_petsc.so "$ranks"
    ;;
  python)
    [[ ${PROBLEMS:-} ]] || { echo "No PROBLEMS, so no solve from Python." && return; }
    GOMP_SPINCOUNT=300000 tests/one-host.sh "$(cmake/install-dependencies.sh --python scipy)" \
      jobs/bench/from_python.py build "$PROBLEMS/heat_p1.petsc"
    ;;
  busy) env -u OMP_WAIT_POLICY "$python" jobs/bench/busy_node.py build/bin/foxgrid ;;
  small) if ((${#small[@]})); then on_ranks small "${small[@]}"; else echo "No MATRICES, so no small systems."; fi ;;
  layers) ranks=64 sharing_cores gemm layers ;;
  bits) ranks=7 sharing_cores gemm bits ;;
  network) on_two_hosts ;;
  # Its threads wait for a moment before they sleep, as they do by default.
  primitives) OMPI_MCA_hwloc_base_binding_policy=none OMP_PROC_BIND=true GOMP_SPINCOUNT=300000 tests/one-host.sh build/bin/bench_primitives ;;
  *) on_ranks "$1" ;;
  esac
}

(($# > 0)) || set -- cg small amg direct krylov steps file kernels gemm layers bits network primitives plugin python
{
  grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2- | cut -c 2- || true
  for part in "$@"; do run_part "$part"; done
} | "$python" jobs/bench/table.py build/performance.png
