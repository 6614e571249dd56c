#!/usr/bin/env bash
#SBATCH --job-name=foxgrid-solve
#SBATCH --output=foxgrid-%j.out
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#
# Solves, and survives the time limit: Slurm warns this script, foxgrid writes a checkpoint and
# exits with 75, and the job goes back into the queue, to run again from the top.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
export FOXGRID_JOBS=${FOXGRID_JOBS:-$SLURM_SUBMIT_DIR/jobs/slurm}
source "$FOXGRID_JOBS/common.sh"

ranks_pid=""
warned=false
# shellcheck disable=SC2317  # The trap calls it.
forward_warning() {
  warned=true
  if [[ -n $ranks_pid ]]; then kill -USR1 "$ranks_pid" 2>/dev/null || true; fi
}
trap forward_warning USR1
# Slurm sends TERM to the ranks too, and this script must outlive them.
trap : TERM

# A job that scancel or preemption is ending is not ours to put back. One out of time is.
may_requeue() {
  [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T) == RUNNING ]] && return
  [[ $deadline =~ ^[0-9]+$ ]] && (($(date +%s) >= deadline))
}

requeue() {
  if ((restarts >= most_restarts)); then
    echo "foxgrid: not requeued after $restarts restarts; to go on, submit it again with the" \
      "--checkpoint of the last attempt" >&2
  elif may_requeue; then
    echo "foxgrid: requeueing job $SLURM_JOB_ID" >&2
    scontrol requeue "$SLURM_JOB_ID"
  fi
  exit 75
}

enter_job
restarts=${SLURM_RESTART_COUNT:-0}
deadline=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e || true)
own_checkpoint=foxgrid-$SLURM_JOB_ID.checkpoint
prepare_launch
# srun can exit with 0 when no task was launched, which must not cost the checkpoint. So the ranks
# leave a sign that they started.
sign=""
if [[ -e $own_checkpoint ]]; then
  sign=$own_checkpoint.started$restarts
  # shellcheck disable=SC2016  # The ranks' shell expands it.
  launch=("${launch[@]:0:${#launch[@]}-1}" sh -c 'touch "$0"; exec "$@"' "$sign" "$foxgrid")
fi
add_arguments solve "$@"
# Cholesky has no iterations to save.
if ! has_option --checkpoint "$@" && [[ " $* " != *[\ =]cholesky\ * ]]; then
  launch+=(--checkpoint "$own_checkpoint")
fi
if has_option --checkpoint "${launch[@]}"; then
  has_option --checkpoint-every "$@" || launch+=(--checkpoint-every "$checkpoint_every")
  has_option --resume "$@" || launch+=(--resume)
else
  trap : USR1 # it would end the solve, which may yet finish
  warned=false
fi

echo "foxgrid: attempt $((restarts + 1)): ${launch[*]}" >&2
if $warned; then requeue; fi
# A trap runs only between commands, so the ranks go in the background. A signal ends `wait` early.
"${launch[@]}" &
ranks_pid=$!
if $warned; then forward_warning; fi
while kill -0 "$ranks_pid" 2>/dev/null; do wait "$ranks_pid" || true; done
status=0
wait "$ranks_pid" || status=$?

if [[ -n $sign ]] && ! rm "$sign" 2>/dev/null && ((status == 0)); then
  echo "foxgrid: the ranks did not start" >&2
  requeue
fi
# A warning that comes while the ranks are starting kills them, and nothing is lost.
if ((status == 75)) || { $warned && ((status == 128 + $(kill -l USR1))); }; then requeue; fi
if ((status == 0)); then rm -f "$own_checkpoint"; fi
exit "$status"
