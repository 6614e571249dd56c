#!/usr/bin/env bash
# Runs the GPU tests and benchmarks on this host's GPUs, and writes one report.
#
#   jobs/gpu-check.sh [--quick] [--report FILE] [--seconds N] [CMAKE_ARGUMENT...]
#   jobs/gpu-check.sh --pack [CMAKE_ARGUMENT...]
#
# --quick takes small sizes, whose speeds mean nothing. --seconds limits all that follows the build,
# by default to 9 minutes. --pack runs nothing: it makes build/foxgrid-gpu-check.tar.xz, whose
# gpu-check.sh does the same on a host that has no MPI, HDF5 or network.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

pack=false
for_checks=()
for_cmake=()
while (($# > 0)); do
  case $1 in
    --pack) pack=true ;;
    --quick) for_checks+=("$1") ;;
    --report | --seconds) for_checks+=("$1" "${2:?$1 needs a value}") && shift ;;
    *) for_cmake+=("$1") ;;
  esac
  shift
done

"$root/cmake/install-dependencies.sh" build tests
cmake -S "$root" --preset tests --log-level=WARNING -DFOXGRID_GPU_TESTS=ON "${for_cmake[@]}"
cmake --build "$root/build" --target gpu_check --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
if $pack; then
  exec "$root/jobs/gpu/pack.sh" "$root/build/bin" "$root/build/foxgrid-gpu-check.tar.xz"
fi
LD_LIBRARY_PATH=$("$root/jobs/gpu/library-path.sh")
export LD_LIBRARY_PATH
exec "$root/tests/one-host.sh" "$root/jobs/gpu/run-checks.sh" "$root/build/bin" "${for_checks[@]}"
