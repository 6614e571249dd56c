#!/usr/bin/env bash
# Prints the number of tasks in this job, or 0 if it has none. Slurm sets SLURM_NTASKS only if the
# job asked for tasks, and 23.02.0 to 23.02.4 not even for --ntasks-per-node.
set -euo pipefail
tasks=0
if [[ -n ${SLURM_NTASKS:-} ]]; then
  tasks=$SLURM_NTASKS
elif [[ -n ${SLURM_NTASKS_PER_NODE:-} ]]; then
  tasks=$((SLURM_NTASKS_PER_NODE * ${SLURM_JOB_NUM_NODES:-1}))
else
  # "4(x2),3" is four tasks on each of two nodes, and three on a third.
  IFS=, read -ra groups <<<"${SLURM_TASKS_PER_NODE:-0}"
  for group in "${groups[@]}"; do
    [[ $group =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]] || continue
    tasks=$((tasks + BASH_REMATCH[1] * ${BASH_REMATCH[3]:-1}))
  done
fi
echo "$tasks"
