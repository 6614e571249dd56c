#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests. The argument is a CMake preset.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${1:-tests}

cmake/install-dependencies.sh build tests
cmake/build.sh "$preset"
if [[ $preset == sanitize ]]; then
  ctest --preset sanitize
  FOXGRID_BUILD=build-sanitize FOXGRID_TEST_RANKS=3 \
    "$(cmake/install-dependencies.sh --python)" -m pytest tests/cli/test_{cases,inputs}.py
else
  ctest --preset tests
  "$(cmake/install-dependencies.sh --python)" -m pytest tests
fi
