"""Sparse factorizations of real systems, beside SciPy's."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from conftest import SHARED, launch, manifest, refusal, report

DIRECT = ("--method", "direct")
REAL_SYSTEMS = [
    pytest.param(folder, *case.values, id=case.id, marks=case.marks)
    for folder in ("systems", "matrices")
    for case in manifest(folder, "file")
]


def error_of(x):
    return np.linalg.norm(x - 1) / np.sqrt(x.size)


@pytest.mark.parametrize(("folder", "row"), REAL_SYSTEMS)
def test_a_real_system_is_solved_as_well_as_by_splu(folder, row):
    path = SHARED / folder / row["file"]
    result = report("solve", path, *DIRECT, "-o", "x.npy")
    if folder == "systems":
        theirs = float(row["splu_relative_error"])
    else:
        a = scipy.io.mmread(str(path)).tocsc()
        theirs = error_of(scipy.sparse.linalg.splu(a).solve(a @ np.ones(a.shape[0])))
    assert error_of(np.load("x.npy")) <= max(100 * theirs, 1e-10)

    kind = row.get("kind", "SPD")
    assert ("negative_pivots" in result) == (kind != "nonsymmetric")
    assert (result.get("negative_pivots", 0) > 0) == (kind == "symmetric indefinite")
    assert report("info", path)["factor_nonzeros"] == result["factor_nonzeros"]
    ranks = (2, 3, 7)[len(row["file"]) % 3]
    elsewhere = report("solve", path, *DIRECT, "--threads", 2, "--simd", "portable", ranks=ranks)
    assert elsewhere["checksum"] == result["checksum"]

    if kind in ("SPD", "stiffness"):
        assert report("solve", path, "-o", "x.npy")["method"] == "cg"
        assert error_of(np.load("x.npy")) <= 1e-4


def free_chain(n):
    links = scipy.sparse.diags([-1.0, 1.0], [0, 1], (n - 1, n))
    return (links.T @ links).tocsr()


def test_a_missing_support_is_named():
    held = free_chain(40) + scipy.sparse.identity(40)
    scipy.sparse.save_npz("k.npz", scipy.sparse.block_diag([held, free_chain(5)], "csr"))
    np.save("f.npy", np.r_[np.ones(40), 1, 0, 0, 0, -1])
    balanced = report("solve", "k.npz", "--rhs", "f.npy", *DIRECT, ranks=2)
    assert (balanced["null_pivots"], balanced["negative_pivots"]) == (1, 0)
    assert 41 <= balanced["null_unknown"] <= 45
    assert "can move freely" in launch("solve", "k.npz", "--rhs", "f.npy").stdout

    np.save("f.npy", np.ones(45))
    system = ("solve", "k.npz", "--rhs", "f.npy", "-o", "x.npy")
    result = report(*system, *DIRECT, code=1, ranks=2)
    assert result["status"] == "singular"
    assert f"the pivot of unknown {result['null_unknown']} is null" in result["message"]
    assert not Path("x.npy").exists()
    by_default = report(*system, code=1)
    assert by_default["status"] != "singular"
    assert f"unknown {by_default['null_unknown']} is null" in by_default["message"]

    Path("fixed.txt").write_text(f"{result['null_unknown']} 0\n")
    assert report(*system, *DIRECT, "--fixed", "fixed.txt")["null_pivots"] == 0


def test_cg_takes_a_single_precision_factor_where_that_pays():
    cube = ("solve", "gen:elasticity3d:22x22x22", "--precond", "direct")
    result = report(*cube, ranks=2)
    assert (result["method"], result["factor_precision"]) == ("cg", "f32")
    assert 2 <= result["iterations"] <= 5
    assert report("solve", "gen:poisson2d:60", "--precond", "direct")["factor_precision"] == "f64"


def test_a_factorization_has_no_checkpoint():
    assert "no checkpoint" in refusal("solve", "gen:poisson2d:9", *DIRECT, "--checkpoint", "c")
