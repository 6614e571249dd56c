#!/usr/bin/env bash
# Runs on a real GPU the tests that otherwise run on the stand-in, then the benchmark beside CUB.
# Arguments go to CMake, such as -DCMAKE_CUDA_ARCHITECTURES=native.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake/install-dependencies.sh build tests
cmake --preset tests --log-level=WARNING -DFOXGRID_GPU_TESTS=ON "$@"
build() { cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"; }

# Without a GPU this exits with 77, where ctest would report the tests as skipped and succeed.
build --target device_test_real
tests/one-host.sh build/bin/device_test_real

build
ctest --preset tests --label-regex gpu
tests/one-host.sh build/bin/bench_cub
