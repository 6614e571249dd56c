#!/usr/bin/env bash
# Inside a job, or after salloc: runs foxgrid with these arguments on the job's ranks, bound to
# their cores. FOXGRID_RANKS asks for fewer ranks.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
FOXGRID_JOBS=$(cd "$(dirname "$0")" && pwd)
source "$FOXGRID_JOBS/common.sh"

[[ -n ${SLURM_JOB_ID:-} ]] || fail "this is not a Slurm job; use $FOXGRID_JOBS/submit.sh"
prepare_launch
add_arguments "$@"
exec "${launch[@]}"
