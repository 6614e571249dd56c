"""Includes point down only, as docs/architecture.md draws them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
GPU = r"<(cuda|cublas|cusparse|cusolver|nccl)"
FORMAT_LIBRARIES = r"<(hdf5|matio|archive|zlib)"
# Each folder of src may include those before it.
LAYERS = [
    *("foxgrid", "primitives", "linalg", "dense", "sparse", "graph", "krylov", "precond", "setup"),
    *("io", "api", "bindings", "cli"),
]
# A folder or file, and what it must not include.
FORBIDDEN = {
    "kernels": r'"(?!kernels/)|<(mpi|nccl|hdf5)',
    "kernels/base": r'"(?!kernels/base/)',
    "mpi": r'"(?!kernels/|mpi/)|<(hdf5|hwy|cblas)',
    "src": rf'"kernels/(cpu|cuda)/(?!scan|partition)|{GPU}|<(hwy|cblas|omp)',
    "src/foxgrid": r'"(?!foxgrid/|kernels/)|<(?!mpi\.h>|stdint\.h>)\S*[./]',
    "src/api/option_table.hpp": r'"(?!foxgrid/)',
    "src/cli": r'"(?!foxgrid/|cli/|api/option_table\.hpp)',
}


def includes_in(place):
    paths = [place] if place.is_file() else place.rglob("*.*")
    includes = [
        (path.name, name)
        for path in paths
        for name in re.findall(r'^\s*#\s*include\s*(["<]\S+)', path.read_text(), re.MULTILINE)
    ]
    assert includes
    return includes


def matching(pattern, place):
    return [pair for pair in includes_in(ROOT / place) if re.match(pattern, pair[1])]


@pytest.mark.parametrize(("place", "forbidden"), FORBIDDEN.items(), ids=FORBIDDEN)
def test_includes_point_down(place, forbidden):
    assert matching(forbidden, place) == []


def test_every_folder_of_src_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_of_src_includes_only_those_before_it(layer):
    allowed = "|".join(["kernels", "mpi", *LAYERS[: LAYERS.index(layer) + 1]])
    assert matching(rf'"(?!({allowed})/)', f"src/{layer}") == []


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "io"])
def test_only_io_uses_the_libraries_of_file_formats(layer):
    assert matching(FORMAT_LIBRARIES, f"src/{layer}") == []
