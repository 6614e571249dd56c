#!/usr/bin/env bash
# Configures and builds a CMake preset, on all cores.
set -euo pipefail
cd "$(dirname "$0")/.."
cmake --preset "$1" --log-level=WARNING
cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
