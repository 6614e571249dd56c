"""The direct solve, and the choice of a kernel."""

from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from conftest import SHARED, manifest, read, refusal, report, write

CHOLESKY = ("--method", "cholesky")


@pytest.mark.parametrize(("layout", "ranks"), [("dense", 1), ("dense", 4), ("sparse", 3)])
def test_load_cases_agree_with_scipy(layout, ranks):
    random = np.random.default_rng(1)
    root = random.standard_normal((120, 120))
    a, b = root @ root.T + np.identity(120), random.standard_normal((120, 3))
    files = (write("a.mtx", a), "--rhs", write("b.mtx", b), "-o", "x.mtx")
    result = report("solve", *files, *CHOLESKY, "--layout", layout, ranks=ranks)
    assert (result["method"], result["precond"], result["iterations"]) == ("cholesky", "none", 1)
    assert read("x.mtx") == pytest.approx(scipy.linalg.solve(a, b), abs=1e-11)


@pytest.mark.parametrize("row", manifest("matrices", "file", lambda row: int(row["rows"]) < 2000))
def test_real_systems_pass_a_check_of_their_own(row):
    path = SHARED / "matrices" / row["file"]
    report("solve", path, *CHOLESKY, "--rtol", 1e-7, "-o", "x.mtx")
    a = read(path)
    b = a.sum(axis=1)
    assert np.linalg.norm(b - a @ read("x.mtx")[:, 0]) <= 1e-7 * np.linalg.norm(b)


def test_an_indefinite_matrix_has_its_minor_named_and_no_output():
    write("a.mtx", np.array([[2.0, 1, 0], [1, 2, 3], [0, 3, 2]]))
    result = report("solve", "a.mtx", *CHOLESKY, "-o", "x.mtx", code=1, ranks=2)
    assert result["status"] == "not_positive_definite"
    assert "leading minor of order 3" in result["message"]
    assert not Path("x.mtx").exists()


def test_the_kernel_is_reported_or_refused():
    system = ("solve", "gen:poisson2d:4", "--device", "cpu")
    assert report(*system)["kernel"] == "auto"
    assert "for a GPU" in refusal(*system, "--kernel", "vendor")
