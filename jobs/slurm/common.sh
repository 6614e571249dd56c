# What the job scripts share. FOXGRID_JOBS is this folder, as Slurm runs a copy of the script.
# shellcheck shell=bash source-path=SCRIPTDIR

# shellcheck source=site.sh
source "$FOXGRID_JOBS/site.sh"
# shellcheck source=/dev/null
if [[ -n ${FOXGRID_SITE:-} ]]; then source "$FOXGRID_SITE"; fi

fail() {
  echo "foxgrid: error: $*" >&2
  exit 2
}

# Module systems rely on variables that are not set.
enter_job() {
  set +u
  load_modules
  set -u
}

may_use_gpus() {
  case ${FOXGRID_JOB_DEVICE:-auto} in
    cpu) false ;;
    cuda) true ;;
    *) [[ -n ${SLURM_GPUS_ON_NODE:-}${SLURM_JOB_GPUS:-}${SLURM_GPUS_PER_NODE:-}${SLURM_GPUS:-} ]] ;;
  esac
}

# A thread that a pinned one starts is pinned with it. So on a GPU, where NCCL and CUDA start theirs
# from the thread that polls, all of a rank's threads may use all of its cores.
bind_threads() {
  if may_use_gpus; then
    unset OMP_PLACES
    export OMP_PROC_BIND=false
  else
    export OMP_PLACES=cores OMP_PROC_BIND=close
  fi
}

# Once a rank has failed, Open MPI 4's mpirun waits for a node that it cannot reach until TCP gives
# up, which takes about 15 minutes. So its keepalives must miss that node before the watchdog does.
limit_wait_for_lost_nodes() {
  local seconds=${FOXGRID_WATCHDOG:-60}
  [[ $seconds =~ ^([1-9][0-9]*)(\.[0-9]*)?$ ]] || return 0
  seconds=$((BASH_REMATCH[1] < 10 ? 10 : BASH_REMATCH[1]))
  export OMPI_MCA_oob_tcp_keepalive_time=${OMPI_MCA_oob_tcp_keepalive_time:-$((seconds / 4))}
  export OMPI_MCA_oob_tcp_keepalive_intvl=${OMPI_MCA_oob_tcp_keepalive_intvl:-$((seconds / 10))}
  export OMPI_MCA_oob_tcp_keepalive_probes=${OMPI_MCA_oob_tcp_keepalive_probes:-5}
}

# Sets the array `launch` to a command that starts the job's ranks, each on its own cores.
prepare_launch() {
  local cores=${SLURM_CPUS_PER_TASK:-1} tasks ranks
  tasks=$("$FOXGRID_JOBS/tasks.sh")
  ranks=${FOXGRID_RANKS:-$tasks}
  ((ranks > 0)) || fail "this job has no number of tasks; give --ntasks or --ntasks-per-node"
  [[ -x $foxgrid ]] || fail "$foxgrid is not a program; build it, or correct 'foxgrid' in site.sh"
  export OMP_NUM_THREADS=$cores
  bind_threads
  case $launcher in
    srun)
      # No GPU is bound to a task: NCCL needs to see its peers' GPUs, and foxgrid takes the one
      # with its rank's number on the node.
      launch=(srun "--mpi=$srun_mpi" "--ntasks=$ranks" "--cpus-per-task=$cores" --cpu-bind=cores
        --distribution=block:block --kill-on-bad-exit=1)
      # Fewer ranks fill the first nodes, as they would in a job of their own.
      if ((ranks < tasks)); then
        local per_node=$(((tasks + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
        launch+=("--nodes=$(((ranks + per_node - 1) / per_node))")
        unset SLURM_NTASKS_PER_NODE
      fi
      ;;
    mpirun)
      limit_wait_for_lost_nodes
      launch=(mpirun -n "$ranks" --map-by "slot:PE=$cores" --bind-to core)
      ;;
    *) fail "the launcher in site.sh is '$launcher'; it must be srun or mpirun" ;;
  esac
  launch+=("$foxgrid")
}

# Whether one of the words after the first is that option.
has_option() {
  local word
  for word in "${@:2}"; do
    [[ $word != "$1" && $word != "$1"=* ]] || return 0
  done
  return 1
}

# Adds foxgrid's arguments to `launch`. A GPU job must not fall back to the CPU unnoticed.
add_arguments() {
  launch+=("$@")
  has_option --device "$@" || launch+=(--device "${FOXGRID_JOB_DEVICE:-auto}")
}
