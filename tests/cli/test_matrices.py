"""The real systems of ../shared/matrices."""

import json

import h5py
import numpy as np
import pytest
import scipy.io
from conftest import SHARED, launch, manifest, read, report

FOLDER = SHARED / "matrices"
JACOBI = ("--precond", "jacobi")


def true_residual(name, x, b=None):
    a = scipy.io.mmread(str(FOLDER / name)).tocsr()
    b = a @ np.ones(a.shape[0]) if b is None else b
    return np.linalg.norm(b - a.astype(np.longdouble) @ x) / np.linalg.norm(b)


def simd_targets():
    names = ("avx512", "avx2", "neon", "portable")
    return [n for n in names if launch("solve", "gen:poisson2d:1", "--simd", n).returncode == 0]


@pytest.mark.parametrize("row", manifest("matrices", "file"))
def test_cg_takes_the_textbook_iterations(row):
    done = launch("solve", FOLDER / row["file"], *JACOBI, "--json", "-o", "x.h5", ranks=4)
    result = json.loads(done.stdout)
    assert (result["rows"], result["nonzeros"]) == (int(row["rows"]), int(row["nonzeros"]))
    with h5py.File("x.h5") as file:
        residual = true_residual(row["file"], file["x"][:])
    if row["file"] == "nos7.mtx":
        assert result["status"] == ("converged" if residual <= 1e-8 else "stagnated")
        return
    assert (done.returncode, result["status"]) == (0, "converged")
    assert residual <= 1e-8
    assert result["iterations"] == pytest.approx(int(row["cg_jacobi_iterations"]), rel=0.05)


@pytest.mark.parametrize("row", manifest("matrices", "file"))
def test_bits_do_not_depend_on_ranks_threads_or_simd(row):
    runs = [(ranks, ["--threads", 1]) for ranks in (1, 2, 3, 4, 7)]
    runs += [(2, ["--threads", 2])] + [(1, ["--threads", 2, "--simd", s]) for s in simd_targets()]
    results = [
        json.loads(launch("solve", FOLDER / row["file"], "--json", *flags, ranks=ranks).stdout)
        for ranks, flags in runs
    ]
    assert len({(r["checksum"], r["iterations"], r["relative_residual"]) for r in results}) == 1


@pytest.mark.parametrize("row", manifest("matrices", "file"))
def test_jacobi_is_called_divergent_only_if_it_is(row):
    result = report("solve", FOLDER / row["file"], "--method", "jacobi", code=1)
    if row["jacobi"] == "converges":
        assert result["status"] == "max_iterations"
    else:
        assert result["status"] == "diverged"
        assert result["iterations"] < 50


@pytest.mark.skipif(not FOLDER.exists(), reason=f"{FOLDER} is absent")
def test_false_convergence_is_reported_as_stagnation():
    rhs = FOLDER / "nos7.ones.mtx"
    result = report("solve", FOLDER / "nos7.mtx", "--rhs", rhs, "-o", "x.mtx", code=1, ranks=3)
    residual = true_residual("nos7.mtx", read("x.mtx")[:, 0], np.ones(729))
    assert result["status"] == "stagnated"
    assert residual <= result["relative_residual"] * 1.01 < 1e-7
