#!/usr/bin/env bash
# Prints LD_LIBRARY_PATH, followed by the folders of this host that may hold NVIDIA's libraries:
# each Toolkit's lib64, and the nvidia/*/lib in which pip puts them.
set -uo pipefail
shopt -s nullglob

toolkits() {
  local nvcc
  nvcc=$(command -v nvcc) && nvcc=$(readlink -f "$nvcc")
  printf '%s\n' "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/{cuda,cuda-*,nvidia}
}

# Those of the Pythons on the PATH, and then the usual places of others.
python_folders() {
  local python
  for python in python3 python; do
    timeout 5 "$python" -c 'import sys; print(*sys.path, sep="\n")' 2>/dev/null
  done
  printf '%s\n' {/usr,/usr/local,/opt/*}/lib/python3*/{site,dist}-packages
}

folders=()
[[ -z ${LD_LIBRARY_PATH:-} ]] || folders+=("$LD_LIBRARY_PATH")
add() {
  local folder
  for folder in "$@"; do
    [[ -d $folder && $(printf ':%s:' "${folders[@]}") != *":$folder:"* ]] && folders+=("$folder")
  done
}

while read -r toolkit; do [[ -z $toolkit ]] || add "$toolkit/lib64"; done < <(toolkits)
while read -r packages; do [[ -z $packages ]] || add "$packages"/nvidia/*/lib; done < <(python_folders)
IFS=:
echo "${folders[*]}"
