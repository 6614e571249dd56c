#!/usr/bin/env bash
#SBATCH --job-name=foxgrid-study
#SBATCH --output=foxgrid-%j.out
#
# Runs the points of a scaling study that fit this job. It keeps every finished run, so a job that
# ran out of time can be submitted again.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
export FOXGRID_JOBS=${FOXGRID_JOBS:-$SLURM_SUBMIT_DIR/jobs/slurm}
source "$FOXGRID_JOBS/common.sh"

enter_job
exec "$FOXGRID_JOBS/../scaling/scale.sh" run --launcher allocation "$@"
