"""Checkpoints of every version resume, whatever has become of the preconditioner or the order."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, SHARED, launch, manifest, refusal, report

SOLVE = ("solve", "gen:poisson2d:21")
RESUME = ("--checkpoint", "c", "--resume")
# What a foxgrid that still had their orders of rows found for the x of these released checkpoints.
RESIDUALS = {"amg_morton.ckpt": 1.230428540e-4, "reordered.ckpt": 0.1534379688}


def first_vector(path, rows):
    """Of a checkpoint. From version 2 on, it is the caller's x."""
    data = Path(path).read_bytes()
    *_, settings_bytes, scalars = np.frombuffer(data, "<i8", count=6, offset=16)
    return np.frombuffer(data, "<f8", count=rows, offset=64 + settings_bytes + 8 * scalars)


def outcome(result):
    return result["iterations"], result["checksum"]


def outcome_from_stored_x(*flags):
    """All samples under amg were written after the same five iterations."""
    np.save("x5.npy", first_vector(ROOT / "tests/data/checkpoint_v2_amg.bin", 441))
    iterations, checksum = outcome(report(*SOLVE, *flags, "--guess", "x5.npy"))
    return 5 + iterations, checksum


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_under_jacobi_goes_on_with_the_bits_of_one_run(version):
    shutil.copy(ROOT / f"tests/data/checkpoint_v{version}_jacobi.bin", "c")
    solve = (*SOLVE, "--precond", "jacobi")
    resumed = report(*solve, *RESUME, ranks=2)
    assert (resumed["resumed_from"], outcome(resumed)) == (5, outcome(report(*solve)))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_one_under_multigrid_does_too_or_else_goes_on_from_x(version):
    shutil.copy(ROOT / f"tests/data/checkpoint_v{version}_amg.bin", "c")
    flags = ("--precond", "amg")
    resumed = report(*SOLVE, *flags, *RESUME, ranks=2)
    assert resumed["resumed_from"] == 5
    if resumed.get("resumed_as_guess"):
        assert outcome(resumed) == outcome_from_stored_x(*flags)
    else:
        assert outcome(resumed) == outcome(report(*SOLVE, *flags))


def test_a_stored_checkpoint_of_gmres_goes_on_in_mid_cycle():
    shutil.copy(ROOT / "tests/data/checkpoint_v3_gmres.bin", "c")
    solve = (*SOLVE, "--method", "gmres", "--precond", "jacobi")
    resumed = report(*solve, *RESUME, ranks=2)
    assert (resumed["resumed_from"], resumed["checksum"]) == (35, report(*solve)["checksum"])


@pytest.mark.parametrize("row", manifest("released", "file"))
def test_a_released_checkpoint_resumes(row, tmp_path):
    folder = SHARED / "released"
    shutil.copyfile(folder / row["file"], "c")
    flags = ("--checkpoint", tmp_path / "c", "--resume")
    resumed = report(*row["args"].split(), *flags, ranks=2, cwd=folder)
    assert (resumed["status"], resumed["resumed_from"]) == ("converged", 6)
    if row["file"] in ("jacobi.ckpt", "sor.ckpt", "single.ckpt"):
        assert "resumed_as_guess" not in resumed
    if (
        row["file"] == "auto_large.ckpt"
    ):  # multigrid has changed, and 6 iterations of it still count
        fresh = report(*row["args"].split(), cwd=folder)["iterations"]
        assert resumed["resumed_as_guess"]
        assert resumed["iterations"] - 6 < fresh - 2
    elif row["file"] == "auto_small.ckpt":  # it had Jacobi, and is now factored
        assert (resumed["resumed_as_guess"], resumed["iterations"]) == (True, 7)
    elif not resumed.get("resumed_as_guess"):
        assert outcome(resumed) == (int(row["iterations"]), row["checksum"])


@pytest.mark.parametrize("row", manifest("released", "file", lambda row: "graph" in row["args"]))
def test_the_x_of_a_released_checkpoint_is_put_back_in_order(row, tmp_path):
    folder = SHARED / "released"
    shutil.copyfile(folder / row["file"], "c")
    solve = (*row["args"].split(), "--max-iterations", 6)
    flags = ("--checkpoint", tmp_path / "c", "--resume")
    resumed = report(*solve, *flags, ranks=3, cwd=folder, code=1)
    assert (resumed["iterations"], resumed["resumed_as_guess"]) == (6, True)
    assert resumed["relative_residual"] == pytest.approx(RESIDUALS[row["file"]], rel=1e-6)
    unordered = [word.replace("graph", "none") for word in row["args"].split()]
    shutil.copyfile(folder / row["file"], "c")
    assert "resume it with --reorder graph" in refusal(*unordered, *flags, cwd=folder)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("v1_amg", ("--precond", "jacobi")),
        ("v1_amg", ("--precond", "jacobi", "--reorder", "graph")),
        ("v2_amg", ("--precond", "jacobi")),
        ("v2_amg", ("--layout", "dense")),
        ("v2_amg", ("--precond", "jacobi", "--reorder", "graph")),
    ],
)
def test_under_other_choices_it_goes_on_from_x_and_says_so(name, flags):
    shutil.copy(ROOT / f"tests/data/checkpoint_{name}.bin", "c")
    resumed = report(*SOLVE, *flags, *RESUME, ranks=3)
    assert (resumed["resumed_from"], resumed["resumed_as_guess"]) == (5, True)
    assert outcome(resumed) == outcome_from_stored_x(*flags)
    assert "x alone" in launch(*SOLVE, *flags, *RESUME).stdout


def test_x_is_stored_in_the_callers_order_and_units():
    np.save("b.npy", 1e12 * np.arange(441.0))
    flags = ("--rhs", "b.npy", "--reorder", "graph", "--max-iterations", 5, "-o", "x.npy")
    report(*SOLVE, *flags, "--precond", "jacobi", "--checkpoint", "c", code=1, ranks=3)
    assert np.fromfile("c", "<i8", count=1, offset=16) == 3
    assert np.array_equal(first_vector("c", 441), np.load("x.npy"))
