#!/usr/bin/env bash
# gpu-check.sh [--quick] [--report FILE]: runs foxgrid's GPU tests and benchmarks from this folder.
# It needs NVIDIA's driver, and looks for cuBLAS, cuSPARSE, cuSOLVER and NCCL on LD_LIBRARY_PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export PATH=$here/bin:$PATH
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export OPAL_DESTDIR=$here/mpi PMIX_DESTDIR=$here/mpi
# Otherwise mpirun insists on ssh.
export OMPI_MCA_plm=isolated
exec "$here/one-host.sh" "$here/run-checks.sh" "$here/bin" "$@"
