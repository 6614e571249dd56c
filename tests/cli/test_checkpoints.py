"""Checkpoints of every version resume, whatever has become of the preconditioner or the order."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, SHARED, launch, manifest, report

SOLVE = ("solve", "gen:poisson2d:21")
RESUME = ("--checkpoint", "c", "--resume")


@pytest.mark.parametrize("name", ["v1_jacobi", "v1_amg", "v2_jacobi", "v2_amg", "v3_amg"])
def test_a_stored_checkpoint_goes_on_with_the_bits_of_one_run(name):
    shutil.copy(ROOT / f"tests/data/checkpoint_{name}.bin", "c")
    solve = (*SOLVE, "--precond", name[3:])
    resumed = report(*solve, *RESUME, ranks=2)
    assert (resumed["resumed_from"], resumed["checksum"]) == (5, report(*solve)["checksum"])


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
    if row["file"] == "auto_small.ckpt":  # it had Jacobi, and is now factored
        assert (resumed["resumed_as_guess"], resumed["iterations"]) == (True, 7)
        return
    assert (resumed["iterations"], resumed["checksum"]) == (int(row["iterations"]), row["checksum"])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("v1_amg", ("--precond", "jacobi")),
        ("v2_amg", ("--precond", "jacobi")),
        ("v2_amg", ("--layout", "dense")),
        ("v2_amg", ("--precond", "jacobi", "--reorder", "graph")),
    ],
)
def test_under_other_choices_it_goes_on_from_x_and_says_so(name, flags):
    report(*SOLVE, "--precond", "amg", "--max-iterations", 5, "-o", "x5.npy", code=1)
    from_guess = report(*SOLVE, *flags, "--guess", "x5.npy")
    shutil.copy(ROOT / f"tests/data/checkpoint_{name}.bin", "c")
    resumed = report(*SOLVE, *flags, *RESUME, ranks=3)
    assert (resumed["resumed_from"], resumed["resumed_as_guess"]) == (5, True)
    assert resumed["iterations"] == 5 + from_guess["iterations"]
    assert resumed["checksum"] == from_guess["checksum"]
    assert "x alone" in launch(*SOLVE, *flags, *RESUME).stdout


def test_x_is_stored_in_the_callers_order_and_units():
    np.save("b.npy", 1e12 * np.arange(441.0))
    flags = ("--rhs", "b.npy", "--reorder", "graph", "--max-iterations", 5, "-o", "x.npy")
    report(*SOLVE, *flags, "--precond", "jacobi", "--checkpoint", "c", code=1, ranks=3)
    data = Path("c").read_bytes()
    version, *_, settings_bytes, scalars = np.frombuffer(data, "<i8", count=6, offset=16)
    stored = np.frombuffer(data, "<f8", count=441, offset=64 + settings_bytes + 8 * scalars)
    assert version == 3
    assert np.array_equal(stored, np.load("x.npy"))
