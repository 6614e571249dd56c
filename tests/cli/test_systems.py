"""Any square system with no flags: the real ones of ../shared, and large ones of each kind."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import BIN, SHARED, launch, manifest, refusal, report

SYSTEMS = SHARED / "systems"
PROBLEMS = SHARED / "problems"
needs_problems = pytest.mark.skipif(not PROBLEMS.exists(), reason=f"{PROBLEMS} is absent")


def with_one_checksum(*args, ranks=(2, 3, 7)):
    first = report("solve", *args, "-o", "x.npy")
    for count in ranks:
        assert report("solve", *args, ranks=count)["checksum"] == first["checksum"]
    return first


def on_the_stand_in(*args):
    if not (BIN / "foxgrid_on_standin").exists():
        pytest.skip("the stand-in GPU needs the CUDA Toolkit")
    return report("solve", *args, "--device", "cuda", program="foxgrid_on_standin")


def residual(a, b):
    return np.linalg.norm(b - a @ np.load("x.npy").ravel()) / np.linalg.norm(b)


@pytest.mark.parametrize("row", manifest("systems", "file"))
def test_a_real_system_is_solved_with_one_checksum(row):
    path = SYSTEMS / row["file"]
    result = with_one_checksum(path)
    a = scipy.io.mmread(str(path)).tocsr()
    assert residual(a, a @ np.ones(a.shape[0])) <= 1e-8
    assert result["method"] == report("info", path)["method"]
    assert "warning" not in result
    if a.shape[0] < 4000:  # the stand-in takes long over the others
        assert on_the_stand_in(path)["checksum"] == result["checksum"]


@pytest.mark.skipif(not SYSTEMS.exists(), reason=f"{SYSTEMS} is absent")
@pytest.mark.parametrize("name", ["bcsstk19", "hypre_ams"])
def test_a_small_residual_with_a_large_error_gets_a_warning(name):
    done = launch("solve", SYSTEMS / f"{name}.mtx.gz", "--precond", "jacobi")
    assert done.returncode == 0
    assert "in spite of its residual" in done.stdout


@needs_problems
@pytest.mark.skipif(importlib.util.find_spec("gmsh") is None, reason="gmsh is absent")
def test_transport_and_stokes():
    subprocess.run(
        [sys.executable, PROBLEMS / "make.py", ".", "transport", "stokes", "--size", "0.2"],
        check=True,
    )
    assert with_one_checksum("transport.petsc")["method"] == "bicgstab"
    assert with_one_checksum("stokes.petsc")["method"] == "direct"


@needs_problems
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("identity_rows_only", ""),
        ("negative", ""),
        ("free_bar", "--coords free_bar.xyz.npy --precond amg"),
        ("free_plate", "--coords free_plate.xyz.npy --precond amg --rtol 1e-9"),
    ],
)
def test_an_awkward_system_gets_cg(name, flags):
    subprocess.run([sys.executable, PROBLEMS / "awkward.py", ".", name], check=True)
    result = report("solve", f"{name}.npz", "--rhs", f"{name}.b.npy", "-o", "x.npy", *flags.split())
    assert (result["method"], result["precond"]) == ("cg", "amg")
    assert result["iterations"] < 100
    assert residual(scipy.sparse.load_npz(f"{name}.npz"), np.load(f"{name}.b.npy")) <= 1e-8


def grid(lower, centre, upper, side=130):
    line = scipy.sparse.diags([lower, centre / 2, upper], [-1, 0, 1], (side, side))
    a = scipy.sparse.kronsum(line, line).tocsr()
    scipy.sparse.save_npz("a.npz", a)
    b = np.random.default_rng(1).random(side * side)
    np.save("b.npy", b)
    return a, b


@pytest.mark.parametrize(
    ("stencil", "method", "precond", "reason"),
    [
        ((-3, 8, -1), "bicgstab", "amg", "not symmetric"),
        ((-3, 12, -1), "bicgstab", "ilu", "not symmetric"),
        ((-1, 3.9, -1), "direct", "none", "MINRES was so slow"),
        ((-40, 4, 38), "direct", "none", ""),
    ],
    ids=["upwind", "time step", "helmholtz", "central"],
)
def test_a_large_system_goes_on_until_something_works(stencil, method, precond, reason):
    a, b = grid(*stencil)
    solve = ("a.npz", "--rhs", "b.npy")
    result = with_one_checksum(*solve, ranks=[3])
    assert (result["method"], result["precond"]) == (method, precond)
    assert reason in result["method_reason"]
    assert residual(a, b) <= 1e-8

    saving = ("--checkpoint", "c", "--resume")
    for limit in (result["iterations"] // 2, result["iterations"] - 1):
        launch("solve", *solve, *saving, "--max-iterations", limit)
        assert report("solve", *solve, *saving, ranks=2)["checksum"] == result["checksum"]
        launch("solve", *solve, "--checkpoint", "c", "--max-iterations", 0)


@pytest.mark.parametrize("flags", ["--precond jacobi", "--iterations 3", "--kernel auto"])
def test_the_flags_of_cg_still_ask_for_it(flags):
    grid(-3, 8, -1, side=4)
    assert "as CG needs" in refusal("solve", "a.npz", *flags.split())
    assert report("solve", "a.npz", *flags.split(), "--method", "auto")["method"] != "cg"
    assert report("solve", "a.npz", "--precond", "ilu")["method"] == "bicgstab"
