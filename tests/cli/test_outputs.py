"""Results open in their home tools, and a failed write damages nothing."""

import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, launch, read, refusal, report, write

SOLVE = ("solve", "gen:poisson2d:12")


@pytest.mark.parametrize("ranks", [1, 6])
@pytest.mark.parametrize(("precision", "dtype"), [("f64", np.float64), ("f32", np.float32)])
def test_a_product_is_the_same_in_every_format(ranks, precision, dtype):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(37, 21)), rng.normal(size=(21, 29))
    args = ("gemm", write("a.mtx", a), write("b.mtx", b), "--precision", precision, "--verify")
    for name in ("c.h5", "c.mtx", "c.mtx.gz"):
        assert report(*args, "-o", name, ranks=ranks)["verified"]
    with h5py.File("c.h5") as file:
        c = file["c"][:]
    assert c.dtype == dtype
    assert np.allclose(c, a @ b, rtol=0, atol=200 * np.finfo(dtype).eps)
    assert np.array_equal(read("c.mtx"), c)
    assert np.array_equal(read("c.mtx.gz"), c)
    assert launch(*args, "-o", "-", ranks=ranks).stdout == Path("c.mtx").read_text()
    assert sorted(os.listdir()) == ["a.mtx", "b.mtx", "c.h5", "c.mtx", "c.mtx.gz"]


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (2, 0, 3), (2, 3, 0)])
def test_empty_products(m, k, n):
    report("gemm", f"gen:random:{m}x{k}", f"gen:random:{k}x{n}", "--verify", "-o", "c.h5", ranks=4)
    with h5py.File("c.h5") as file:
        assert np.array_equal(file["c"][:], np.zeros((m, n)))


def test_results_keep_what_format_version_1_has():
    report(*SOLVE, "--precond", "jacobi", "-o", "x.h5", ranks=3)
    with h5py.File(ROOT / "tests/data/result_v1.h5") as old, h5py.File("x.h5") as new:
        assert old.attrs["foxgrid_format_version"] == new.attrs["foxgrid_format_version"] == 1
        assert np.array_equal(old["x"][:], new["x"][:])
        assert new["x"].shape == (144,)
        for name in set(old.attrs) - {"foxgrid_version"}:
            assert old.attrs[name] == new.attrs[name] == new["x"].attrs[name]


def test_a_named_dataset_joins_the_others():
    with h5py.File("all.h5", "w") as file:
        file["mesh/nodes"] = [1, 2, 3]
    for ranks in (1, 3):
        report(*SOLVE, "-o", "all.h5:/runs/first", ranks=ranks)
    assert "is a group" in refusal(*SOLVE, "-o", "all.h5:/mesh", ranks=2)
    assert "is not a group" in refusal(*SOLVE, "-o", "all.h5:/mesh/nodes/x", ranks=2)
    with h5py.File("all.h5") as file:
        assert file["mesh/nodes"][:].tolist() == [1, 2, 3]
        assert np.allclose(file["runs/first"], 1)


def test_awkward_paths():
    folder = Path("a:b c") / ("d" * 150) / ("e" * 150)
    folder.mkdir(parents=True)
    Path("link.h5").symlink_to(folder / "x.h5")
    report(*SOLVE, "-o", "link.h5", ranks=2)
    assert Path("link.h5").is_symlink()
    assert os.listdir(folder) == ["x.h5"]


@pytest.mark.parametrize("flag", ["-o", "--history"])
def test_an_unwritable_output_is_reported_before_the_input_is_opened(flag):
    Path("folder.h5").mkdir()
    for name in ("nowhere/x.h5", "folder.h5"):
        assert f"cannot write {name}" in refusal("solve", "missing", flag, name, code=3, ranks=2)


def test_an_unknown_extension_is_refused():
    assert "end its name in .h5" in refusal(*SOLVE, "-o", "x.xlsx")


@pytest.mark.parametrize("name", ["c.h5", "c.mtx"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_failed_write_keeps_the_old_file(name, ranks):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

    Path(name).write_text("old")
    args = ("gemm", "gen:random:2000x1", "gen:random:1x2000", "-o", name)
    assert "File too large" in refusal(*args, code=3, ranks=ranks, preexec_fn=limit_files)
    assert os.listdir() == [name]
    assert Path(name).read_text() == "old"


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        for flags in (["--json"], ["-o", "-"]):
            assert launch(*SOLVE, *flags, stdout=full).returncode == 3


def test_a_meaningless_result_replaces_nothing():
    Path("x.mtx").write_text("old")
    write("a.mtx", [[1.0, 3], [3, 1]])
    report("solve", "a.mtx", "--method", "jacobi", "-o", "x.mtx", code=1)
    overflow = (write("big.mtx", [1e300]), "big.mtx", "--verify", "-o", "x.mtx")
    assert report("gemm", *overflow, code=1)["status"] == "wrong"
    assert Path("x.mtx").read_text() == "old"


def test_history_has_every_iteration_of_every_load_case():
    result = report(*SOLVE, "--rhs", "gen:random:144x2", "--history", "h.csv", ranks=2)
    history = np.genfromtxt("h.csv", delimiter=",", names=True)
    assert history["iteration"].max() == result["iterations"]
    for case in (1, 2):
        own = history[history["load_case"] == case]
        assert own["iteration"].tolist() == list(range(len(own)))
        assert own["relative_residual"][0] == 1
        assert own["relative_residual"][-1] <= 1e-8 < own["relative_residual"][-2]
