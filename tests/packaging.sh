#!/usr/bin/env bash
# Builds and runs the beam example outside the checkout, in ways that are too slow for every change.
#
#   tests/packaging.sh deb      from the Debian package of build/, which it installs and removes, as root
#   tests/packaging.sh fetch    from the last commit by FetchContent, with Clang and MPICH, and no CUDA
#   tests/packaging.sh bare     from a build without HDF5, matio and libarchive, and then without CLI11
#   tests/packaging.sh python   a solve from Python instead, installed from a wheel and from the last commit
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
  bare)
    cmake -S "$root" -B bare --log-level=NOTICE -DCMAKE_DISABLE_FIND_PACKAGE_{HDF5,Matio,LibArchive}=ON \
      -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
      -DFOXGRID_CUDA=OFF -DFOXGRID_WARNINGS_AS_ERRORS=ON -DCMAKE_UNITY_BUILD=ON
    cmake --build bare --parallel "$(nproc)"
    python=$("$root/cmake/install-dependencies.sh" --python)
    FOXGRID_BUILD=bare "$python" -m pytest "$root/tests/cli/bare_build.py"
    cmake bare --log-level=NOTICE -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
    cmake --build bare --parallel "$(nproc)"
    cmake --install bare --prefix installed >/dev/null
    [[ ! -e installed/bin ]]
    cmake -S "$root/docs/examples" -B . --log-level=WARNING "-DCMAKE_PREFIX_PATH=$work/installed"
    launcher=mpirun
    ;;
  python)
    "$root/cmake/install-dependencies.sh" build tests
    "$("$root/cmake/install-dependencies.sh" --python scipy)" -m venv --system-site-packages venv
    # Debian 12 has no scikit-build-core, and pip may be unable to fetch it.
    flags=(--quiet --no-deps --config-settings=build-dir=build/wheel)
    if command -v micromamba >/dev/null; then
      micromamba create -q -y -p "$work/tools" -c conda-forge --no-deps scikit-build-core packaging pathspec
      export PYTHONPATH=$work/tools
      flags+=(--no-build-isolation)
    fi
    git clone -q "$root" clone
    venv/bin/pip wheel "${flags[@]}" ./clone
    rm -rf clone
    for source in foxgrid-*.whl "git+file://$root"; do
      venv/bin/pip install --force-reinstall "${flags[@]}" "$source"
      venv/bin/python -c 'import foxgrid as f; assert abs(f.solve([[2, 1], [1, 3]], [3, 4]) - 1).max() < 1e-7; print("solved by", f.__file__)'
    done
    exit
    ;;
  *) echo "Say deb, fetch, bare or python." >&2 && exit 2 ;;
esac
cmake --build . --parallel "$(nproc)"
for example in beam solve_c solve_fortran; do
  "$root/tests/one-host.sh" timeout 100 "$launcher" -n 2 "./$example"
done
