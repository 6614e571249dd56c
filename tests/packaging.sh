#!/usr/bin/env bash
# Builds and runs the beam example outside the checkout, in ways that are too slow for every change.
#
#   tests/packaging.sh deb      from the Debian package of build/, which it installs and removes, as root
#   tests/packaging.sh fetch    from the last commit by FetchContent, with Clang and MPICH, and no CUDA
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

case ${1:-} in
  deb)
    cpack --config "$root/build/CPackConfig.cmake" -B .
    trap 'dpkg --purge foxgrid; rm -rf "$work"' EXIT
    apt-get install -y -qq ./foxgrid_*.deb
    cmake -S /usr/share/doc/foxgrid/docs/examples -B . --log-level=WARNING
    launcher=mpirun
    ;;
  fetch)
    "$root/cmake/install-dependencies.sh" build portability
    cp -r "$root/docs/examples" .
    CC=clang CXX=clang++ cmake -S examples -B . --log-level=WARNING "-DFOXGRID_URL=file://$root" \
      -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
      -DFOXGRID_CUDA=OFF -DFOXGRID_WARNINGS_AS_ERRORS=ON -DCMAKE_UNITY_BUILD=ON \
      -DMPI_EXECUTABLE_SUFFIX=.mpich "-DHDF5_C_COMPILER_EXECUTABLE=$(command -v h5pcc.mpich)"
    launcher=mpirun.mpich
    ;;
  *) echo "Say deb or fetch." >&2 && exit 2 ;;
esac
cmake --build . --parallel "$(nproc)"
for example in beam solve_c solve_fortran; do
  "$root/tests/one-host.sh" timeout 100 "$launcher" -n 2 "./$example"
done
