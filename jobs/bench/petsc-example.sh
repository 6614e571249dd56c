#!/usr/bin/env bash
# Compiles one of PETSc's own examples, unmodified. It exits with 77 if they are not installed.
#
#   petsc-example.sh ksp/ksp/tutorials/ex2.c PROGRAM [COMPILER FLAGS]
set -euo pipefail
read -ra flags <<<"$(pkg-config --cflags --libs PETSc)"
examples=$(pkg-config --variable=prefix PETSc)/share/petsc/examples/src
if [[ ! -f $examples/$1 ]]; then
  echo "There is no $examples/$1; run cmake/install-dependencies.sh petsc-examples" >&2
  exit 77
fi
mpicc "${@:3}" "$examples/$1" -o "$2" "${flags[@]}" -lm
