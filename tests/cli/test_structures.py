"""Multigrid, sweeps, supports and reordering, as an engineer uses them."""

import functools
import json

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import SHARED, launch, manifest, read, refusal, report, write


def generated(name):
    report("convert", name, "generated.npz")
    return scipy.sparse.load_npz("generated.npz").tocsr()


def solution(path="x.h5"):
    with h5py.File(path) as file:
        return file["x"][()]


def tip_load(length, side):
    """A unit force along z, spread over the free end."""
    weights = np.r_[0.5, np.ones(side - 1), 0.5] / side
    load = np.zeros((length, side + 1, side + 1, 3))
    load[-1, :, :, 2] = np.outer(weights, weights)
    return load.ravel()


@pytest.mark.parametrize("side", [32, 64])
def test_poisson_takes_few_iterations_with_no_flags(side):
    result = report("solve", f"gen:poisson3d:{side}", ranks=2)
    assert (result["precond"], result["reordered"]) == ("amg", True)
    assert result["iterations"] <= 18
    assert result["complexity"] < 1.6


def test_a_cantilever_bends_as_beam_theory_says():
    length, side = 120, 9
    np.save("f.npy", tip_load(length, side))
    name = f"gen:elasticity3d:{length}x{side}x{side}"
    runs = [report("solve", name, "--rhs", "f.npy", "-o", "x.h5", ranks=n) for n in (1, 2, 3, 7)]
    assert len({run["checksum"] for run in runs}) == 1
    assert runs[0]["iterations"] <= 30
    assert runs[0]["complexity"] < 1.6
    # Timoshenko's, with E = 1 and a Poisson's ratio of 0.3.
    theory = length**3 / (3 * side**4 / 12) + length / (5 / 6 * side**2 / 2.6)
    assert tip_load(length, side) @ solution() == pytest.approx(theory, rel=0.02)


def test_a_clamp_by_supports_bears_the_load_and_its_moment():
    """Holding the first layer of nodes leaves a cantilever that is one element shorter."""
    length, side = 21, 3
    layer = 3 * (side + 1) ** 2
    np.save("f.npy", np.c_[tip_load(length, side), 2 * tip_load(length, side)])
    np.savetxt("fixed.txt", np.c_[np.arange(layer, 0, -1), np.zeros(layer)], fmt="%d %g")
    flags = ("--rhs", "f.npy", "--fixed", "fixed.txt", "--reactions", "r.txt", "--rtol", 1e-10)
    report("solve", f"gen:elasticity3d:{length}x{side}x{side}", *flags, "-o", "x.h5", ranks=3)
    np.save("g.npy", tip_load(length - 1, side))
    shorter = f"gen:elasticity3d:{length - 1}x{side}x{side}"
    report("solve", shorter, "--rhs", "g.npy", "--rtol", 1e-10, "-o", "y.h5")
    assert solution()[:, 0] == pytest.approx(np.r_[np.zeros(layer), solution("y.h5")], abs=1e-4)

    table = np.loadtxt("r.txt")[::-1]
    assert list(table[:, 0]) == list(range(1, layer + 1))
    forces = table[:, 2].reshape(side + 1, side + 1, 3)
    assert forces.sum(axis=(0, 1)) == pytest.approx([0, 0, -2], abs=1e-6)
    assert (forces[:, :, 0] @ np.arange(side + 1)).sum() == pytest.approx(2 * (length - 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 0\n17 0\n", "support 2"), ("1.5 0\n", "support 1"), ("1 0 0\n", "3 numbers")],
)
def test_bad_supports_are_named(text, cause, tmp_path):
    (tmp_path / "fixed.txt").write_text(text)
    assert cause in refusal("solve", "gen:poisson2d:4", "--fixed", "fixed.txt", ranks=2)


def test_sor_needs_a_tenth_of_the_sweeps():
    sor = report("solve", "gen:poisson2d:128", "--method", "sor", "--omega", "auto", ranks=2)
    limit = ("--max-iterations", 10 * sor["iterations"])
    plain = report("solve", "gen:poisson2d:128", "--method", "gauss-seidel", *limit, code=1)
    assert plain["status"] == "max_iterations"


def test_a_mesh_numbered_at_random_is_reordered():
    a = generated("gen:poisson3d:28")
    order = np.random.default_rng(1).permutation(a.shape[0])
    a = a[order][:, order]
    x = np.random.default_rng(2).standard_normal(a.shape[0])
    scipy.sparse.save_npz("a.npz", a)
    np.save("b.npy", a @ x)
    runs = [report("solve", "a.npz", "--rhs", "b.npy", "-o", "x.h5", ranks=n) for n in (1, 3, 7)]
    assert {(run["checksum"], run["reordered"]) for run in runs} == {(runs[0]["checksum"], True)}
    assert solution() == pytest.approx(x, abs=1e-5)


def test_auto_factors_rubber_at_once_and_not_steel():
    steel = generated("gen:elasticity3d:140x5x5")
    np.save("xyz.npy", np.mgrid[1:141, 0:6, 0:6].reshape(3, -1).T.astype(float))

    def along(axis, cells, slope):
        factor = scipy.sparse.diags([-1, 1] if slope else [0.5, 0.5], [0, 1], (cells, cells + 1))
        return factor.tocsr()[:, 1:] if axis == 0 else factor

    divergence = 0
    for d in range(3):
        x, y, z = (along(axis, cells, axis == d) for axis, cells in enumerate((140, 5, 5)))
        divergence += functools.reduce(scipy.sparse.kron, (x, y, z, np.eye(3)[[d]]))
    scipy.sparse.save_npz("rubber.npz", steel + 200 * divergence.T @ divergence)
    rubber = report("solve", "rubber.npz", "--coords", "xyz.npy", ranks=2)
    assert (rubber["precond"], rubber["iterations"]) == ("direct", 1)
    assert report("solve", "generated.npz", "--coords", "xyz.npy", ranks=2)["precond"] == "amg"


def test_the_summary_says_what_coordinates_do():
    a = generated("gen:elasticity3d:8x3x3")
    scipy.sparse.save_npz("roller.npz", a[1:, 1:])
    places = np.mgrid[1:9, 0:4, 0:4].reshape(3, -1).T.astype(float)
    np.save("xyz.npy", places)
    np.save("x.npy", places[:, :1])
    np.save("more.npy", np.r_[places, places[:9]])

    def summary(*args):
        return launch("solve", *args, "--precond", "amg").stdout

    assert "--coords may save" in summary("generated.npz")
    assert "do not fit nodes of 3" in summary("generated.npz", "--coords", "x.npy")
    found = summary("roller.npz", "--coords", "xyz.npy")
    assert "found from the matrix" in found
    assert "with rigid-body modes" in found
    assert "--dofs" in refusal("solve", "roller.npz", "--coords", "more.npy", ranks=2)


def test_the_ghosts_of_a_product_are_counted():
    solve = ("solve", "gen:poisson3d:8x12x30", "--iterations", 1)
    assert report(*solve)["ghosts"] == {"least": 0, "mean": 0, "most": 0}
    assert report(*solve, ranks=3)["ghosts"] == {"least": 96, "mean": 128, "most": 192}


def test_auto_says_why_it_does_without_multigrid():
    a = generated("gen:poisson3d:26")
    one = scipy.sparse.identity(a.shape[0])
    scipy.sparse.save_npz("easy.npz", a + 3 * one)
    scipy.sparse.save_npz("indefinite.npz", a - 0.3 * one)
    easy = report("solve", "easy.npz")
    assert (easy["precond"], easy["precond_reason"]) == ("jacobi", "the matrix is well conditioned")
    assert report("solve", "indefinite.npz")["method"] == "minres"
    hopeless = report("solve", "indefinite.npz", "--method", "cg", code=1)
    assert (hopeless["precond"], hopeless["status"]) == ("jacobi", "not_positive_definite")
    assert "not positive definite" in hopeless["precond_reason"]


def test_pipelined_cg_works_with_a_large_multigrid():
    beam = ("solve", "gen:elasticity3d:70x9x9")
    pipelined = report(*beam, "--method", "pipelined-cg", ranks=2)
    assert pipelined["precond"] == "amg"
    assert pipelined["iterations"] <= report(*beam)["iterations"] + 2


def plate(length, width):
    """A free truss of squares with both diagonals, and its nodes as x, y and a z of 0."""
    nodes = np.arange(length * width).reshape(length, width)
    places = np.c_[nodes.ravel() // width, nodes.ravel() % width]
    pairs = [(nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:])]
    pairs += [(nodes[:-1, :-1], nodes[1:, 1:]), (nodes[:-1, 1:], nodes[1:, :-1])]
    first, second = (np.concatenate([pair[k].ravel() for pair in pairs]) for k in (0, 1))
    along = places[second] - places[first]
    columns = np.c_[2 * first, 2 * first + 1, 2 * second, 2 * second + 1].ravel()
    stretch = scipy.sparse.csr_matrix(
        (np.c_[-along, along].ravel() / 3, columns, 4 * np.arange(len(first) + 1))
    )
    scipy.sparse.save_npz("k.npz", stretch.T @ stretch)
    np.savetxt("xyz.txt", np.c_[places, np.zeros(nodes.size)], fmt="%d")
    return 2 * nodes.size


@pytest.mark.parametrize("sides", [(500, 20), (20, 5)])
@pytest.mark.parametrize("pins", [0, 1, 2])
def test_a_plate_needs_two_pins(sides, pins):
    load = np.zeros(plate(*sides))
    load[-1] = 1
    np.save("f.npy", load)
    np.savetxt("pins.txt", [[k, 0] for k in (1, 2, 2 * sides[1] - 1, 2 * sides[1])[: 2 * pins]])
    flags = ("--rhs", "f.npy", "--coords", "xyz.txt", "--precond", "amg", "--rtol", 1e-6)
    flags += ("--fixed", "pins.txt") if pins else ()
    if pins == 2:
        assert report("solve", "k.npz", *flags)["iterations"] <= 30
    else:
        assert "seems unconstrained" in report("solve", "k.npz", *flags, code=1)["message"]


def test_a_support_that_overflows_is_refused(tmp_path):
    (tmp_path / "fixed.txt").write_text("1 1e308\n2 1e308\n5 1e308\n")
    assert "too large" in refusal("solve", "gen:poisson2d:4", "--fixed", "fixed.txt", ranks=2)


@pytest.mark.parametrize("flags", ["", "--precond amg", "--precond ssor", "--method pipelined-cg"])
def test_a_free_body_needs_a_balanced_load(flags):
    a = generated("gen:poisson2d:30")
    a -= scipy.sparse.diags(np.ravel(a.sum(axis=1)))
    load = np.random.default_rng(3).standard_normal(a.shape[0])
    files = (write("a.mtx", a), "--rhs", "b.mtx", *flags.split())
    write("b.mtx", load - load.mean())
    report("solve", *files)
    if not flags:
        assert report("solve", *files, "--method", "sor")["iterations"] < 300
    write("b.mtx", load)
    assert "seems unconstrained" in report("solve", *files, code=1)["message"]


@pytest.mark.parametrize("row", manifest("matrices", "file", lambda row: row["file"] != "nos7.mtx"))
@pytest.mark.parametrize("flags", ["--precond amg", "--method pipelined-cg"])
def test_real_systems_pass_a_check_of_their_own(row, flags):
    path = SHARED / "matrices" / row["file"]
    done = launch("solve", path, *flags.split(), "--json", "-o", "x.h5")
    share = 0.8 if "amg" in flags else 1.25
    assert json.loads(done.stdout)["iterations"] <= share * int(row["cg_jacobi_iterations"])
    a = scipy.io.mmread(str(path)).tocsr()
    b = a @ np.ones(a.shape[0])
    assert np.linalg.norm(b - a.astype(np.longdouble) @ solution()) <= 1e-8 * np.linalg.norm(b)


@pytest.mark.skipif(not SHARED.exists(), reason=f"{SHARED} is absent")
def test_coordinates_help_on_a_real_bar():
    bar = (SHARED / "matrices/bar.mtx", "--precond", "amg")
    write("across.mtx", read(SHARED / "matrices/bar.coords.mtx").T)
    given = report("solve", *bar, "--coords", SHARED / "matrices/bar.coords.mtx", ranks=3)
    assert given["iterations"] < 0.6 * report("solve", *bar)["iterations"]
    assert report("solve", *bar, "--coords", "across.mtx", ranks=2)["checksum"] == given["checksum"]
