#!/usr/bin/env bash
#SBATCH --job-name=foxgrid-gemm
#SBATCH --output=foxgrid-%j.out
#
# Multiplies. A product has no checkpoint, so it must fit the time limit.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
export FOXGRID_JOBS=${FOXGRID_JOBS:-$SLURM_SUBMIT_DIR/jobs/slurm}
source "$FOXGRID_JOBS/common.sh"

enter_job
exec "$FOXGRID_JOBS/launch.sh" gemm "$@"
