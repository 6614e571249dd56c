#!/usr/bin/env bash
# Installs the missing packages of some groups (build, tests, bench, meshes, scaling, simulate,
# slurm, lint, portability, petsc-examples) on Debian or Ubuntu.
# What the build needs may also come from a module or from conda, and is then left alone.
# Elsewhere it names what is missing. With --python it prints the interpreter for the tests, or for
# the modules that follow.
set -euo pipefail

python_with() {
  local python
  for python in "${PYTHON:-python3}" /usr/bin/python3; do
    if "$python" -c "import $1" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

if [[ ${1:-} == --python ]]; then
  python_with "${2:-h5py, pytest, scipy, xdist}"
  exit
fi

# shellcheck disable=SC2317  # The probes are called by name.
{
  program() { command -v "$1"; }
  header() { in_prefix "include/$1" || echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | "${CXX:-c++}" -std=c++20 -E -x c++ -; }
  library() { in_prefix "lib*/pkgconfig/$1.pc" || pkg-config --exists "$1"; }
  # CMake also looks under these.
  in_prefix() {
    local prefix prefixes
    IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
    for prefix in "${prefixes[@]}"; do compgen -G "$prefix/$1" && return; done
    return 1
  }
}

# Group, Debian package, and how to look for it on another system.
needs=(
  "build g++ program ${CXX:-c++}"
  "build make program make"
  "build cmake program cmake"
  "build pkg-config program pkg-config"
  "build openmpi-bin program mpirun"
  "build libopenmpi-dev program mpicxx"
  "build libhdf5-openmpi-dev program h5pcc"
  "build libopenblas-dev library openblas"
  "build libhwy-dev library libhwy"
  "build libmetis-dev header metis.h"
  "build libfmt-dev header fmt/core.h"
  "build libcli11-dev header CLI/CLI.hpp"
  "build nlohmann-json3-dev header nlohmann/json.hpp"
  "build libfast-float-dev header fast_float/fast_float.h"
  "build zlib1g-dev header zlib.h"
  "build libarchive-dev header archive.h"
  "build libmatio-dev header matio.h"
  "tests libgtest-dev header gtest/gtest.h"
  "tests libgmock-dev header gmock/gmock.h"
  "tests libboost-context-dev header boost/context/fiber.hpp"
  "tests gfortran program gfortran"
  "tests iproute2 program ip"
  "tests strace program strace"
  "tests tcl program tclsh"
  "tests zstd program zstd"
  "tests locales program localedef"
  "tests python3-pytest python_with pytest"
  "tests python3-pytest-xdist python_with xdist"
  "tests python3-scipy python_with scipy"
  "tests python3-h5py python_with h5py"
  "tests python3-matplotlib python_with matplotlib"
  "tests python3-dev program python3-config"
  "tests pybind11-dev header pybind11/pybind11.h"
  "tests python3-mpi4py python_with mpi4py"
  "tests libpetsc-real-dev library PETSc"
  "tests python3-petsc4py python_with petsc4py"
  "petsc-examples libpetsc3.18-dev-examples library PETSc"
  "scaling python3-matplotlib python_with matplotlib"
  "slurm slurm-wlm program slurmctld"
  "slurm iproute2 program ip"
  "tests libscalapack-openmpi-dev library scalapack-openmpi"
  "tests scalapack-mpi-test library scalapack-openmpi"
  "bench libpetsc-real-dev library PETSc"
  "bench libscalapack-openmpi-dev library scalapack-openmpi"
  "bench python3-dev program python3-config"
  "bench pybind11-dev header pybind11/pybind11.h"
  "bench python3-scipy python_with scipy"
  "bench libtbb-dev library tbb"
  "meshes python3-gmsh python_with gmsh"
  "meshes python3-numpy python_with numpy"
  "portability clang program clang++"
  "portability libomp-dev header omp.h"
  "portability gfortran program gfortran"
  "portability mpich program mpirun.mpich"
  "portability libhdf5-mpich-dev program h5pcc.mpich"
  "simulate libsimgrid-dev program smpirun"
  "lint git program git"
  "lint clang-format program clang-format"
  "lint clang-tidy program clang-tidy"
  "lint libomp-dev header omp.h"
  "lint shellcheck program shellcheck"
  "lint mypy program mypy"
)

has_apt=false
if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then has_apt=true; fi

# Only some file formats need these.
optional=" libhdf5-openmpi-dev libarchive-dev libmatio-dev "
# Debian's HDF5 would not go with an MPI from a module or from conda.
has_own_mpi=false
if [[ $(command -v mpicxx || echo /usr/bin/) != @(/usr/bin/*|/bin/*) ]]; then has_own_mpi=true; fi

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

missing=()
is_needed=false
for need in "${needs[@]}"; do
  read -r group package probe name <<<"$need"
  [[ " $* " == *" $group "* ]] || continue
  if $has_apt && is_installed "$package"; then continue; fi
  # The other groups' probes cannot tell Debian's packages apart.
  if { ! $has_apt || [[ $group == build ]]; } && "$probe" "$name" >/dev/null 2>&1; then continue; fi
  if $has_own_mpi && [[ $optional == *" $package "* ]]; then continue; fi
  [[ $optional == *" $package "* ]] || is_needed=true
  if $has_apt; then missing+=("$package"); else missing+=("$name (Debian's $package)"); fi
done
((${#missing[@]} > 0)) || exit 0

without_root="Without root, conda has what the build needs: conda env create -f cmake/environment.yml"

if ! $has_apt; then
  # A cluster's modules can hide from these probes what CMake will find, so the build goes on.
  echo "These were not found. Install them or load their modules if the build fails:" >&2
  printf '  %s\n' "${missing[@]}" >&2
  echo "$without_root" >&2
  exit 0
fi

# The build goes on if it loses no more than some formats.
give_up() {
  echo "$1 As root, run: apt-get install ${missing[*]}" >&2
  echo "$without_root" >&2
  if $is_needed; then exit 1; else exit 0; fi
}

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  command -v sudo >/dev/null || give_up "Packages are missing and there is no sudo."
  as_root=(sudo "${as_root[@]}")
fi
echo "Installing ${missing[*]}"
if ! "${as_root[@]}" apt-get update -qq ||
  ! "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; then
  give_up "The packages could not be installed."
fi
