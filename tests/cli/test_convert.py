"""What convert writes opens in its home tool."""

import importlib
import os
import resource
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import BIN, ROOT, launch, read, refusal, report, write

A = scipy.sparse.random(23, 17, 0.3, "csr", random_state=5)
A.data = np.random.default_rng(5).normal(size=A.nnz) * 10.0 ** np.resize([-300, 0, 300], A.nnz)


def from_hdf5(path, name="A"):
    with h5py.File(path) as file:
        a = file[name]
        if isinstance(a, h5py.Dataset):
            return a[()]
        assert a.attrs["encoding-version"] == "0.1.0"
        kind = a.attrs["encoding-type"]
        lists = (
            (a["data"][()], a["indices"][()], a["indptr"][()])
            if kind == "csr_matrix"
            else (a["data"][()], (a["row"][()], a["col"][()]))
        )
        return getattr(scipy.sparse, kind)(lists, shape=tuple(a.attrs["shape"]))


def from_npz(path):
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
    return scipy.sparse.load_npz(path)


def from_petsc(path, monkeypatch, indices="32bit"):
    """By the reader that comes with PETSc."""
    modules = sorted(Path("/usr/share/petsc").glob("*/lib/petsc/bin/PetscBinaryIO.py"))
    if not modules:
        pytest.skip("PETSc's PetscBinaryIO.py is not installed")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(modules[-1].parent)
    reader = importlib.import_module("PetscBinaryIO").PetscBinaryIO("double", indices, False)
    (found,) = reader.readBinaryFile(path, mattype="scipy.sparse")
    return found


def kind_of(matrix):
    return matrix.format if scipy.sparse.issparse(matrix) else "dense"


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


@pytest.mark.parametrize(
    ("name", "asked", "layout", "home_tool"),
    [
        ("b.h5", "auto", "csr", from_hdf5),
        ("b.h5", "coo", "coo", from_hdf5),
        ("b.h5", "dense", "dense", from_hdf5),
        ("b.npz", "auto", "csr", from_npz),
        ("b.npz", "coo", "coo", from_npz),
        ("b.npy", "auto", "dense", np.load),
        ("b.mtx.gz", "csr", "coo", scipy.io.mmread),
        ("b.mtx", "dense", "dense", scipy.io.mmread),
        ("b.csv", "auto", "dense", lambda path: np.loadtxt(path, delimiter=",")),
        ("b.txt.gz", "auto", "dense", np.loadtxt),
    ],
)
def test_each_form_opens_in_its_home_tool(name, asked, layout, home_tool):
    result = report("convert", write("a.mtx", A), name, "--layout", asked)
    found = home_tool(name)
    assert result["layout"] == kind_of(found) == layout
    assert result["entries"] == found.size
    assert np.array_equal(dense(found), A.toarray())
    assert sorted(os.listdir()) == ["a.mtx", name]


def test_petsc_reads_matrices_and_vectors(monkeypatch):
    for matrix in (A, A.toarray()):
        report("convert", write("a.mtx", matrix), "a.petsc")
        assert np.array_equal(from_petsc("a.petsc", monkeypatch).toarray(), A.toarray())
    report("solve", "gen:poisson2d:5", "--precision", "f32", "-o", "x.petsc")
    assert np.allclose(np.asarray(from_petsc("x.petsc", monkeypatch)), np.ones(25), rtol=1e-4)
    report("scan", "gen:iota:4", "-o", "sums.petsc", "--batch", 1, ranks=2)
    assert from_petsc("sums.petsc", monkeypatch).tolist() == [1, 3, 6, 10]


def test_indices_widen_only_when_they_must(monkeypatch):
    for cols, dtype, indices in ((2**31 - 1, "i4", "32bit"), (2**31, "i8", "64bit")):
        write("a.mtx", scipy.sparse.coo_matrix(([5.0], ([1], [cols - 1])), shape=(2, cols)))
        for name in ("a.npz", "a.petsc"):
            report("convert", "a.mtx", name)
        assert np.load("a.npz")["indices"].dtype == dtype
        for found in (from_npz("a.npz"), from_petsc("a.petsc", monkeypatch, indices)):
            assert (found.shape, found[1, cols - 1]) == ((2, cols), 5)


@pytest.mark.skipif(not (BIN / "foxgrid_on_standin").exists(), reason="there is no stand-in GPU")
def test_a_gpu_changes_the_layout_to_the_same_bytes():
    write("sparse.mtx", A)
    write("dense.mtx", A.toarray())
    for source, name, layout in (("sparse.mtx", "b.npy", "dense"), ("dense.mtx", "b.npz", "coo")):
        args = ("convert", source, name, "--layout", layout, "--device")
        report(*args, "cpu")
        expected = Path(name).read_bytes()
        assert report(*args, "cuda", program="foxgrid_on_standin", ranks=2)["device"] == "cuda"
        assert Path(name).read_bytes() == expected


def test_a_solution_is_a_vector_and_keeps_its_precision():
    for name in ("x.npy", "x.npz"):
        report("solve", "gen:poisson2d:5", "--precision", "f32", "-o", name)
    x = np.load("x.npy")
    assert (x.shape, x.dtype, from_npz("x.npz").dtype) == ((25,), "f4", "f4")
    assert np.array_equal(from_npz("x.npz").toarray().ravel(), x)


def test_a_named_matrix_replaces_only_a_matrix():
    with h5py.File("all.h5", "w") as file:
        file["mesh/nodes"] = [1, 2, 3]
    for layout in ("dense", "csr", "coo"):
        report("convert", write("a.mtx", A), "all.h5:/model/K", "--layout", layout)
    assert kind_of(from_hdf5("all.h5", "model/K")) == "coo"
    assert "is a group" in refusal("convert", "a.mtx", "all.h5:/model")
    assert from_hdf5("all.h5", "mesh/nodes").tolist() == [1, 2, 3]


def test_the_output_may_be_the_input_or_standard_output():
    report("convert", write("a.mtx", A), "a.mtx", "--layout", "dense", ranks=3)
    assert np.array_equal(scipy.io.mmread("a.mtx"), A.toarray())
    done = launch("convert", "-", "-", input=Path("a.mtx").read_text(), ranks=2)
    assert done.stdout == Path("a.mtx").read_text()


def test_a_right_hand_side_that_stays_behind_is_named():
    Path("system.txt").write_text("2 1\n1 3\n5 6\n")
    done = launch("convert", "system.txt", "a.mtx", "--format", "system", "--json")
    assert "a right-hand side (2 x 1), which the output does not get" in done.stderr
    assert read("a.mtx").tolist() == [[2, 1], [1, 3]]


def test_refusals():
    assert "cannot write no/a.h5" in refusal("convert", "absent", "no/a.h5", code=3)
    assert "cannot hold a 0 x 3" in refusal("convert", "gen:random:0x3", "a.csv")
    write("big.mtx", scipy.sparse.coo_matrix((10**6, 10**9)))
    assert "out of memory" in refusal("convert", "big.mtx", "a.npy", code=3)
    assert os.listdir() == ["big.mtx"]


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.mtx"])
def test_a_failed_write_keeps_the_old_file(name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

    Path(name).write_text("old")
    args = ("convert", "gen:poisson2d:600", name)
    assert "File too large" in refusal(*args, code=3, ranks=2, preexec_fn=limit_files)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}


# The file in tests/data, its object, the command that wrote it, and its content.
LAPLACIAN = [[4, -1, -1, 0], [-1, 4, 0, -1], [-1, 0, 4, -1], [0, -1, -1, 4]]
SAMPLES = [
    ("product_v1.h5", "c", "gemm gen:iota:2 gen:iota:3 --transpose-b -o", [[1, 2, 3], [2, 4, 6]]),
    ("values_v1.h5", "values", "scan gen:iota:4 -o", [[1], [3], [6], [10]]),
    ("csr_v1.h5", "A", "convert gen:poisson2d:2 --layout csr", LAPLACIAN),
    ("coo_v1.h5", "A", "convert gen:poisson2d:2 --layout coo", LAPLACIAN),
]


@pytest.mark.parametrize(
    ("sample", "name", "command", "content"), SAMPLES, ids=[s[0] for s in SAMPLES]
)
def test_format_version_1_is_still_read_and_written(sample, name, command, content):
    report("convert", ROOT / "tests/data" / sample, "found.mtx")
    assert read("found.mtx").tolist() == content
    report(*command.split(), "new.h5")
    assert np.array_equal(
        dense(from_hdf5("new.h5", name)), dense(from_hdf5(ROOT / "tests/data" / sample, name))
    )
    with h5py.File(ROOT / "tests/data" / sample) as old, h5py.File("new.h5") as new:
        for key in set(old[name].attrs) - {"foxgrid_version"}:
            assert np.array_equal(old[name].attrs[key], new[name].attrs[key])


def test_a_solution_of_version_1_is_read():
    report("convert", ROOT / "tests/data/result_v1.h5", "x.npy")
    assert np.array_equal(
        np.load("x.npy").ravel(), from_hdf5(ROOT / "tests/data/result_v1.h5", "x")
    )
