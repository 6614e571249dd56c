#!/usr/bin/env bash
# Installs what is missing, builds foxgrid, then multiplies and solves under mpirun.
# RANKS sets the number of ranks.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake/install-dependencies.sh build
cmake/build.sh release

ranks=${RANKS:-2}
run() {
  printf '\n$ mpirun -n %s build/bin/foxgrid %s\n' "$ranks" "$*"
  tests/one-host.sh mpirun -n "$ranks" build/bin/foxgrid "$@"
}
run gemm gen:random:2000x2000:1 gen:random:2000x2000:2 --verify -o build/C.h5
run solve gen:elasticity3d:80x12x12 -o build/x.h5
