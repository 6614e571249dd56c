#!/usr/bin/env bash
# Links the simulated command, and checks its answers against those of the real one, which must have
# been built. FOXGRID_BUILD names the build folder.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

real() { tests/one-host.sh "${FOXGRID_BUILD:-build}/bin/foxgrid" "$@"; }
simulated() { timeout 300 jobs/simulate/run.sh "$@" --json >"$work/run.json"; }
expect() { grep -q "$1" "$work/run.json" || ! echo "There is no $1 in: $(<"$work/run.json")"; }

# Multigrid's set-up uses every kind of exchange, and a solve has the same bits on any ranks.
solve=(solve gen:poisson2d:40 --precond amg --device cpu --quiet)
real "${solve[@]}" -o "$work/real.npy"
simulated 6 "${solve[@]}" -o "$work/simulated.npy"
expect '"simulated": true'
expect '"nodes": 6'
expect '"cores": 6'
cmp "$work/real.npy" "$work/simulated.npy"

simulated 16 gemm gen:random:200x200:{1,2} --verify
expect '"verified": true'

simulated 2 "${solve[@]}" -o "$work/x.h5" 2>/dev/null || true
expect 'name a .npy file'
echo "The simulated command gives the right answers."
