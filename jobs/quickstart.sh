#!/usr/bin/env bash
# Installs what is missing, builds foxgrid, then multiplies and solves under mpirun.
# RANKS sets the number of ranks. FOXGRID_CUDA=ON builds for GPUs even if this host has none.
set -euo pipefail
cd "$(dirname "$0")/.."

# Not any conda environment: the base one has libraries that would not go with the system's MPI.
if [[ -n ${CONDA_PREFIX:-} && -x $CONDA_PREFIX/bin/mpicxx ]]; then
  export CMAKE_PREFIX_PATH=$CONDA_PREFIX${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
fi
cmake/install-dependencies.sh build

is_on() { grep -qs "^$1:[A-Z]*=ON" build/CMakeCache.txt; }

# The CUDA back end takes minutes to compile, so it waits until there is a GPU. A build that has it
# keeps it.
cuda=OFF
if is_on FOXGRID_CUDA || nvidia-smi -L >/dev/null 2>&1; then cuda=ON; fi
settings=("-DFOXGRID_CUDA=${FOXGRID_CUDA:-$cuda}")
[[ -f build/CMakeCache.txt ]] || settings+=(-DCMAKE_UNITY_BUILD=ON)
cmake/build.sh release "${settings[@]}"
if [[ ! -x build/bin/foxgrid ]]; then
  echo "The libraries are built, but the command needs CLI11 and nlohmann-json." >&2
  exit 1
fi

ranks=${RANKS:-2}
run() {
  printf '\n$ mpirun -n %s build/bin/foxgrid %s\n' "$ranks" "$*"
  tests/one-host.sh mpirun -n "$ranks" build/bin/foxgrid "$@"
}
format=npy
if is_on FOXGRID_HAVE_HDF5; then format=h5; fi
run gemm gen:random:2000x2000:1 gen:random:2000x2000:2 --verify -o "build/C.$format"
run solve gen:elasticity3d:80x12x12 -o "build/x.$format"
is_on FOXGRID_CUDA || printf '\nThis build is for CPUs. To add the CUDA back end, run cmake/build.sh release\n'
