#!/usr/bin/env bash
# pack.sh BIN ARCHIVE: packs the programs of gpu-check.sh with Open MPI 4 and the libraries that they
# link. The host supplies the C library, which must be no older than this one, and NVIDIA's.
set -euo pipefail
bin=$1
archive=$2
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
bundle=$work/foxgrid-gpu-check
mkdir -p "$bundle"/{bin,lib,mpi}

cp "$bin"/{foxgrid,bench_cub,bench_cublas,bench_tuning} "$bin"/*_real "$bundle/bin"
strip "$bundle"/bin/*
cp -L "$(command -v mpirun)" "$bundle/bin"
cp "$here"/{run-checks.sh,library-path.sh} "$here/../../tests/one-host.sh" "$bundle"
cp "$here/start-bundle.sh" "$bundle/gpu-check.sh"

# Open MPI and PMIx find their plug-ins and messages at their old paths under mpi/.
mpi_path() { ompi_info --parsable --path "$1" | cut -d: -f3; }
cp -rL --parents "$(mpi_path pkglibdir)" "$(mpi_path pkgdatadir)" "$bundle/mpi"
for folder in "$(pkg-config --variable=libdir pmix)/pmix" "$(pkg-config --variable=prefix pmix)/share/pmix"; do
  [[ ! -d $folder ]] || cp -rL --parents "$folder" "$bundle/mpi"
done
# The checks stay on one host, so they need no network's drivers.
find "$bundle/mpi" -regextype egrep -regex '.*mca_.*_(ucx|ofi|openib|psm2?)\.so' -delete

find "$bundle/bin" "$bundle/mpi" -type f \( -path '*/bin/*' -o -name '*.so' \) -exec ldd {} + |
  awk '$2 == "=>" && $3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|util)\.so/ { print $3 }' |
  sort -u | xargs cp -L -t "$bundle/lib"

# The programs share most of their code, which only a large dictionary sees.
XZ_OPT='-T0 --lzma2=preset=3,dict=64MiB' tar -C "$work" -cJf "$archive" foxgrid-gpu-check
mebibytes=$(($(stat -c %s "$archive") >> 20))
echo "$archive has $mebibytes MiB. Unpack it, and run foxgrid-gpu-check/gpu-check.sh."
if ((mebibytes >= 60)); then
  echo "That is over the limit of 60 MiB. Name fewer GPUs, as in -DCMAKE_CUDA_ARCHITECTURES=90." >&2
  exit 1
fi
