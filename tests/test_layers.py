"""Includes point down only: the command, the public headers, src, mpi, kernels."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
GPU = r"<(cuda|cublas|cusparse|cusolver|nccl)"
# Folder, and what it must not include.
FORBIDDEN = {
    "kernels": r'"(?!kernels/)|<(mpi|nccl|hdf5)',
    "mpi": r'"(?!kernels/|mpi/)|<(hdf5|hwy|cblas)',
    "src": rf'"kernels/(cpu|cuda)/(?!scan|partition)|{GPU}|<(hwy|cblas|omp)',
    "src/foxgrid": r'"(?!foxgrid/|kernels/)|<(?!mpi\.h>|stdint\.h>)\S*[./]',
    "src/cli": r'"(?!foxgrid/|cli/)',
}


@pytest.mark.parametrize(("folder", "forbidden"), FORBIDDEN.items(), ids=FORBIDDEN)
def test_includes_point_down(folder, forbidden):
    includes = [
        (path.name, name)
        for path in (ROOT / folder).rglob("*.*")
        for name in re.findall(r'^\s*#\s*include\s*(["<]\S+)', path.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [pair for pair in includes if re.match(forbidden, pair[1])] == []
