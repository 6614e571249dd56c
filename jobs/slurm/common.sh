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

# Sets the array `launch` to a command that starts the job's ranks, each on its own cores.
prepare_launch() {
  local cores=${SLURM_CPUS_PER_TASK:-1} ranks=${FOXGRID_RANKS:-${SLURM_NTASKS:-}}
  [[ -n $ranks ]] || fail "this job has no number of tasks; give --ntasks or --ntasks-per-node"
  [[ -x $foxgrid ]] || fail "$foxgrid is not a program; build it, or correct 'foxgrid' in site.sh"
  export OMP_NUM_THREADS=$cores OMP_PLACES=cores OMP_PROC_BIND=close
  case $launcher in
    srun)
      # No GPU is bound to a task: NCCL needs to see its peers' GPUs, and foxgrid takes the one
      # with its rank's number on the node.
      launch=(srun "--mpi=$srun_mpi" "--ntasks=$ranks" "--cpus-per-task=$cores" --cpu-bind=cores
        --distribution=block:block --kill-on-bad-exit=1)
      # Fewer ranks fill the first nodes, as they would in a job of their own.
      if ((ranks < SLURM_NTASKS)); then
        local per_node=$(((SLURM_NTASKS + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
        launch+=("--nodes=$(((ranks + per_node - 1) / per_node))")
        unset SLURM_NTASKS_PER_NODE
      fi
      ;;
    mpirun) launch=(mpirun -n "$ranks" --map-by "slot:PE=$cores" --bind-to core) ;;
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
