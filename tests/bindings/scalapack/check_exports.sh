#!/usr/bin/env bash
# The library given must define the four entry points and nothing else, and bring no ScaLAPACK.
set -euo pipefail
diff <(nm -D --defined-only "$1" | awk '{ print $3 }' | sort) <(printf 'p%sgemm_\n' c d s z)
if readelf -d "$1" | grep -E 'NEEDED.*(scalapack|hdf5)'; then exit 1; fi
