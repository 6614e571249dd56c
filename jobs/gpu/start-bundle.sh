#!/usr/bin/env bash
# gpu-check.sh [--quick] [--report FILE] [--seconds N]: runs foxgrid's GPU tests and benchmarks from
# this folder, in at most 9 minutes. It needs NVIDIA's driver, cuBLAS, cuSPARSE, cuSOLVER and NCCL.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export PATH=$here/bin:$PATH
hosts_libraries=$("$here/library-path.sh")
export LD_LIBRARY_PATH=$here/lib${hosts_libraries:+:$hosts_libraries}
export OPAL_DESTDIR=$here/mpi PMIX_DESTDIR=$here/mpi
# Otherwise mpirun insists on ssh.
export OMPI_MCA_plm=isolated
exec "$here/one-host.sh" "$here/run-checks.sh" "$here/bin" "$@"
