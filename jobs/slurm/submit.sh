#!/usr/bin/env bash
# Submits a job with the settings of site.sh.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
FOXGRID_JOBS=$(cd "$(dirname "$0")" && pwd)
export FOXGRID_JOBS
source "$FOXGRID_JOBS/common.sh"

usage() {
  cat <<END
usage: $0 [--gpu] [--OPTION=VALUE of sbatch ...] solve|gemm|study ARGUMENTS

  $0 --nodes=4 --ntasks-per-node=32 --time=60 solve K.mtx --rhs f.mtx -o u.h5
  $0 --gpu --nodes=2 gemm A.h5 B.h5 -o C.h5
  $0 --ntasks=64 study studies.ini
END
}

device=cpu
given=()
while [[ ${1:-} == -* ]]; do
  case $1 in
    -h | --help) usage && exit ;;
    --gpu) device=cuda ;;
    *) given+=("$1") ;;
  esac
  shift
done
if [[ ! ${1:-} =~ ^(solve|gemm|study)$ || $# -lt 2 ]]; then
  usage >&2
  exit 2
fi

# The ranks that were asked for, if they are fewer than a node's GPUs.
gpus_needed() {
  local option gpus=$gpus_per_node
  for option in "${given[@]}"; do
    if [[ $option =~ ^(--ntasks=|--ntasks-per-node=|-n)([0-9]+)$ ]] && ((BASH_REMATCH[2] < gpus)); then
      gpus=${BASH_REMATCH[2]}
    fi
  done
  echo "$gpus"
}

if [[ $device == cuda ]]; then
  gpus=$(gpus_needed)
  partition=$gpu_partition
  options=("--gpus-per-node=$gpus" "--ntasks-per-node=$gpus" "--cpus-per-task=$cores_per_gpu_rank")
else
  partition=$cpu_partition
  options=("--cpus-per-task=$cores_per_cpu_rank")
fi
if [[ " ${given[*]}" != *\ --ntasks* && " ${given[*]}" != *\ -n* ]]; then
  [[ $device == cuda ]] || fail "say how many ranks, with --ntasks=N or --ntasks-per-node=N"
  options+=(--nodes=1)
fi
[[ -z $account ]] || options+=("--account=$account")
[[ -z $partition ]] || options+=("--partition=$partition")
[[ $1 != solve ]] || options+=("--signal=B:USR1@$warning_seconds")

# Of two options that disagree, sbatch takes the later.
FOXGRID_JOB_DEVICE=$device exec sbatch --export=ALL --threads-per-core=1 "${options[@]}" \
  "${sbatch_options[@]}" "${given[@]}" "$FOXGRID_JOBS/$1.sh" "${@:2}"
