"""Systems as other tools export them: compressed, and with labels for their rows."""

import bz2
import lzma
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import SHARED, launch, manifest, read, refusal, report

EXPORTS = SHARED / "exports"


def solution_with_six_digits():
    """PETSc's default view rounds the system, which moves its exact solution by 0.14%."""
    rounded = np.vectorize(lambda value: float(f"{value:g}"))
    a, b = read(EXPORTS / "strip.mtx"), np.loadtxt(EXPORTS / "strip.b.txt")
    return np.linalg.solve(rounded(a), rounded(b))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("row", manifest("exports", "args"))
def test_the_manifest(row, ranks, tmp_path):
    args = row["args"].split()
    if row["exit"] != "0":
        message = refusal(*args, code=int(row["exit"]), ranks=ranks, cwd=EXPORTS)
        assert "(/K, /M); name one, as in octave_KM.txt:/K" in message
        return
    report(*args, "-o", tmp_path / "x.npy", ranks=ranks, cwd=EXPORTS)
    expected = np.loadtxt(EXPORTS / row["expect"])
    if "petsc_A.txt" in args:
        expected = solution_with_six_digits()
    assert np.load("x.npy") == pytest.approx(expected, abs=1e-6 * abs(expected).max())


def zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("there is no zstd")
    return subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize(
    ("name", "pack"), [("bzip2", bz2.compress), ("xz", lzma.compress), ("zstd", zstd)]
)
def test_other_compressors(name, pack):
    text = b"".join(b"%d\n" % i for i in range(100_000))
    Path("a").write_bytes(pack(text[:1000]) + pack(text[1000:]))
    report("convert", "a", "a.npy", ranks=2)
    assert (np.load("a.npy").ravel() == np.arange(100_000)).all()
    Path("a").write_bytes(pack(text)[:-9])
    assert f"a: the {name} stream ends early or is damaged" in refusal("convert", "a", "a.npy")


def test_scan_does_not_join_the_variables_of_a_file():
    variable = "# name: {}\n# type: matrix\n# rows: 2\n# columns: 1\n 1\n 2\n"
    Path("a").write_text(variable.format("u") + variable.format("v"))
    assert "(/u, /v); name one" in refusal("scan", "a")
    report("scan", "a:/v", "-o", "s.npy")
    assert list(np.load("s.npy")) == [1, 3]


def test_a_matrix_that_is_taken_for_loads_in_place_of_its_b_is_pointed_out():
    np.savez("s.npz", A=np.eye(4), b=np.ones(4))
    solve = ("solve", "gen:poisson2d:2", "--rhs")
    assert "4 columns of the matrix in s.npz, not its b" in str(report(*solve, "s.npz"))
    assert "not its b" not in str(report(*solve, "s.npz:/b"))


def test_supports_may_have_any_format():
    np.save("fixed.npy", [[1, 2.5], [4, -1]])
    report("solve", "gen:poisson2d:2", "--fixed", "fixed.npy", "-o", "x.npy", ranks=2)
    assert list(np.load("x.npy")[[0, 3]]) == [2.5, -1]


def test_labels_come_back_with_the_solution():
    labels = [[-1, 1], *([node, dof] for node in (5, 7, 20) for dof in (1, 2))]
    Path("K.mtx").write_text("".join(f"{n},{d}, {n},{d}, 0.5\n" for n, d in reversed(labels)))
    solve = ("solve", "K.mtx", "--rhs", "gen:iota:7")
    expected = np.column_stack([labels, 2 * np.arange(1, 8)])
    report(*solve, "-o", "x.csv", ranks=3)
    assert np.loadtxt("x.csv", delimiter=",") == pytest.approx(expected)
    report(*solve, "-o", "x.h5", ranks=2)
    with h5py.File("x.h5") as file:
        assert np.column_stack([file["x_labels"], file["x"]]) == pytest.approx(expected)
    assert report(*solve, "--guess", "x.h5")["iterations"] == 0
    # The deck has none of Abaqus's own nodes, which must not stop the solve.
    Path("K.inp").write_text("*NODE\n5,0,0\n7,1,0\n20,1,1\n")
    done = launch(*solve, "--coords", "K.inp", "--quiet")
    assert np.loadtxt(done.stdout.splitlines()) == pytest.approx(expected)
    assert "the node -1, which is not among the 3 nodes" in done.stderr


def test_dofs_give_the_modes_that_coordinates_give():
    solve = ("solve", "gen:elasticity3d:30x2x2", "--precond", "amg")
    expected = report(*solve)
    places = np.mgrid[1:31, 0:3, 0:3].reshape(3, -1).T
    numbers = 1000 - 3 * np.arange(len(places))
    nodes = np.column_stack([numbers, places])[::-1]
    np.savetxt("a.inp", nodes, "%d", ",", header="*NODE\n1,9,1,1", comments="")
    np.savetxt("a.csv", nodes, "%d", ",")
    Path("a.dof").write_text("".join(f"{node}.{k}\n" for node in numbers for k in (1, 2, 3)))
    for coords, ranks in (("a.inp", 3), ("a.csv", 1)):
        found = report(*solve, "--dofs", "a.dof", "--coords", coords, ranks=ranks)
        assert (found["block_size"], found["checksum"]) == (3, expected["checksum"])

    np.save("translations.npy", np.tile(np.eye(3), (len(places), 1)))
    slow = report(*solve, "--near-null-space", "translations.npy", ranks=2)
    assert slow["iterations"] > 1.5 * expected["iterations"]


@pytest.mark.parametrize(
    ("dofs", "cause"),
    [
        ("1 1\n1 2\n2 1\n", "the matrix has 4 rows, but dofs has 3"),
        ("1.1\n1.2\n2.15\n2.2\n", "row 3 of dofs is 2.15"),
        ("1 1\n1 2\n2 1\n2.5 2\n", "the node of dofs is 2.5 in row 4"),
        ("1 1\n1 2\n2 0\n2 1\n", "row 3 of dofs has the component 0"),
        ("1 1\n1 2\n2 1\n3 2\n", "row 4 of dofs is of the node 3, which is not among the 2"),
    ],
)
def test_bad_dofs_are_named(dofs, cause):
    Path("dofs").write_text(dofs)
    Path("xy").write_text("0.0 0.0\n1.0 0.0\n")
    assert cause in refusal("solve", "gen:poisson2d:2", "--dofs", "dofs", "--coords", "xy", ranks=2)


def test_a_node_that_a_deck_defines_twice_is_refused():
    Path("dofs").write_text("1 1\n")
    Path("a.inp").write_text("*NODE\n1,0,0\n2,1,0\n*NODE\n2,5,5\n")
    solve = ("solve", "gen:poisson2d:1", "--dofs", "dofs", "--coords", "a.inp")
    assert "the label 2 is given twice" in refusal(*solve, ranks=2)
