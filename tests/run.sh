#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests. The argument is a CMake preset.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${1:-tests}

cmake/install-dependencies.sh build tests
cmake/build.sh "$preset"
python=$(cmake/install-dependencies.sh --python)
if [[ $preset == sanitize ]]; then
  ctest --preset sanitize
  FOXGRID_BUILD=build-sanitize FOXGRID_TEST_RANKS=3 \
    "$python" -m pytest -n 2 tests/cli/test_{cases,inputs}.py
else
  ctest --preset tests
  # These wait for signals and heartbeats, so they have the machine to themselves.
  alone=(tests/cli/test_{hosts,slurm,survival,watchdog}.py)
  "$python" -m pytest -n 2 --dist loadfile "${alone[@]/#/--ignore=}" tests
  "$python" -m pytest "${alone[@]}"
fi
