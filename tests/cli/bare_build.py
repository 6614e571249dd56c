"""A command built without HDF5, matio and libarchive. tests/packaging.sh bare runs this."""

import lzma
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from conftest import BIN, refusal, report, write


def test_it_links_none_of_them():
    needed = subprocess.check_output(["ldd", BIN / "foxgrid"], text=True)
    assert [name for name in ("hdf5", "matio", "libarchive") if name in needed] == []


def test_the_other_formats_remain():
    report("convert", write("a.mtx", 2 * np.eye(2)), "a.mtx.gz")
    report("solve", "a.mtx.gz", "--rhs", "gen:iota:2", "-o", "x.npy", ranks=2)
    assert np.load("x.npy") == pytest.approx([0.5, 1])


@pytest.mark.parametrize(
    ("args", "library"),
    [
        ("solve a.h5", "parallel HDF5"),
        ("scan a.h5", "parallel HDF5"),
        ("solve a.mtx -o x.h5", "parallel HDF5"),
        ("solve a.h5:/A -o a.h5:/x", "parallel HDF5"),
        ("scan gen:iota:3 -o x.h5:/s", "parallel HDF5"),
        ("solve a.mat", "matio"),
        ("solve a.npz", "libarchive"),
        ("solve a.tar", "libarchive"),
        ("solve a.xz", "libarchive"),
    ],
)
def test_a_refusal_names_the_library(args, library):
    a = np.eye(2)
    write("a.mtx", a)
    scipy.io.savemat("a.mat", {"A": a})
    np.savez("a.npz", A=a)
    Path("a.xz").write_bytes(lzma.compress(b"1\n"))
    with h5py.File("a.h5", "w") as file, tarfile.open("a.tar", "w") as archive:
        file["A"] = a
        archive.add("a.mtx")
    assert f"built without {library}" in refusal(*args.split(), ranks=2)
