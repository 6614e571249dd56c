#!/usr/bin/env bash
# Runs scaling studies, and plots them or a solve's history; see --help. PYTHON names the
# interpreter, which must be 3.10 or later.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dependencies=$here/../../cmake/install-dependencies.sh

if ! python=$("$dependencies" --python matplotlib); then
  [[ -n ${SLURM_JOB_ID:-} ]] || "$dependencies" scaling >&2 || true
  python=$("$dependencies" --python matplotlib) || python=${PYTHON:-python3}
fi
exec "$python" "$here" "$@"
