#!/usr/bin/env bash
# Configures and builds a CMake preset, on all cores. Any further arguments go to the configuring.
set -euo pipefail
cd "$(dirname "$0")/.."
cmake --preset "$1" --log-level=NOTICE "${@:2}"
cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
