"""Text files as people have them, and the generators."""

import gzip
import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import as_read, launch, read, refusal, report, write

CLEAN = (
    "%%MatrixMarket matrix coordinate real symmetric\n% a\n3 3 4\n1 1 4\n2 1 -1.5e0\n2 2 5\n3 3 6\n"
)
MATRIX = [[4, -1.5, 0], [-1.5, 5, 0], [0, 0, 6]]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode() + b"\n",
        CLEAN.encode("utf-16"),
        CLEAN.upper().replace("E0", "D+00").replace(" ", " \t").rstrip().encode(),
        gzip.compress(CLEAN[:70].encode()) + gzip.compress(CLEAN[70:].encode()),
    ],
    ids=["windows", "old_mac", "utf16", "fortran", "two_gzip_members"],
)
def test_other_spellings(data):
    Path("a").write_bytes(data)
    assert as_read("a", 3, ranks=3).tolist() == MATRIX


def test_standard_input_and_an_undeclared_triangle():
    text = CLEAN.replace("symmetric", "general")
    assert as_read("-", 3, ranks=2, input=text, flags=["--symmetric"]).tolist() == MATRIX


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2 2 5", "2 2", "line 6: the line ends early"),
        ("2 2 5", "2 2 5 0", "line 6: '0' is one value too many"),
        ("2 2 5", "2 2 1e999", "line 6: '1e999' is not a number"),
        ("2 2 5", "2.5 2 5", "line 6: '2.5' is not a row index"),
        ("3 3 4", "3 -3 4", "line 3: '-3' is not a possible size"),
        ("3 3 4", "3 4 4", "must be square"),
        ("real", "reel", "'reel'"),
        ("%%MatrixMarket", "", "not a Matrix Market file"),
    ],
)
def test_damaged_files(old, new, cause):
    Path("a.mtx").write_text(CLEAN.replace(old, new))
    assert cause in refusal("solve", "a.mtx", ranks=3)


@pytest.mark.parametrize("ranks", [1, 3])
def test_gemm_takes_both_factors_from_standard_input(ranks):
    report("gemm", "-", "-o", "c.mtx", input="2 2\n1 2\n3 4\n2 2\n5 6\n7 8\n", ranks=ranks)
    assert read("c.mtx").tolist() == [[19, 22], [43, 50]]


def test_a_long_table_is_a_system_for_solve_and_a_matrix_for_gemm():
    Path("a.csv").write_text("4,1.5\n1.5,3\n7,7.5\n")
    done = launch("solve", "a.csv", "-o", "x.mtx", "--json", ranks=2)
    assert "taken as A and then b" in done.stderr
    assert read("x.mtx").ravel() == pytest.approx([1, 2])
    assert as_read("a.csv", 2).shape == (3, 2)
    assert "holds one matrix" in refusal("gemm", "a.csv")


def test_the_format_is_the_matrix_s_and_a_vector_may_be_a_row():
    Path("a.txt").write_text("1 1 2\n2 2 4\n3 3 8\n")
    Path("b.csv").write_text("2,8,24\n")
    assert "--format triplets" in refusal("solve", "a.txt", "--rhs", "b.csv")
    report("solve", "a.txt", "--format", "triplets", "--rhs", "b.csv", "-o", "x.mtx", ranks=2)
    assert read("x.mtx").ravel() == pytest.approx([1, 2, 3])


def test_missing_and_unreadable_inputs():
    assert "cannot open nothing.mtx" in refusal("solve", "nothing.mtx", ranks=2)
    assert "Is a directory" in refusal("solve", ".", ranks=2)
    Path("a.mtx").write_text(CLEAN.replace("3 3 4", "9000000000000 9000000000000 4"))
    assert "out of memory" in refusal("solve", "a.mtx", code=3, ranks=2)


def test_values_beyond_f32_are_refused():
    for scale, word in ((1e50, "large"), (1e-50, "small")):
        write("a.mtx", scipy.sparse.identity(3) * scale)
        assert f"too {word} for f32" in refusal("solve", "a.mtx", "--precision", "f32", ranks=2)


def test_each_load_case_must_fit_f32():
    args = ("solve", "gen:poisson2d:2", "--rhs", write("b.mtx", [[1, 1e-50]] * 4))
    assert "right-hand side: the values of column 2 of b.mtx" in refusal(
        *args, "--precision", "f32", ranks=3
    )


def test_repeats_are_summed_in_file_order_across_many_rounds():
    terms = 10.0 ** np.random.default_rng(1).uniform(-8, 8, 500_000)
    lines = "".join(f"{1 + e % 2} {1 + e % 2} {t!r}\n" for e, t in enumerate(terms.tolist()))
    text = f"%%MatrixMarket matrix coordinate real general\n2 2 {len(terms)}\n{lines}"
    Path("a.mtx").write_text(text)
    Path("a.gz").write_bytes(gzip.compress(text.encode(), 1))
    sums = [np.cumsum(terms[k::2])[-1] for k in (0, 1)]
    write("b.mtx", sums)
    for name, ranks in (("a.mtx", 1), ("a.mtx", 2), ("a.gz", 3)):
        assert np.diag(as_read(name, 2, ranks=ranks)).tolist() == sums
        exact = ("--rhs", "b.mtx", "--guess", write("x.mtx", [1.0, 1.0]))
        assert report("solve", name, *exact, ranks=ranks)["relative_residual"] == 0


def test_poisson_is_a_kronecker_sum():
    def line(n):
        return scipy.sparse.diags([-1, 2, -1], [-1, 0, 1], (n, n))

    plane = scipy.sparse.kronsum(line(4), line(4))
    box = scipy.sparse.kronsum(scipy.sparse.kronsum(line(2), line(3)), line(4))
    assert np.array_equal(as_read("gen:poisson2d:4", 16, ranks=3), plane.toarray())
    assert np.array_equal(as_read("gen:poisson3d:2x3x4", 24, ranks=4), box.toarray())


def cube_stiffness():
    """B'DB of the unit cube, by Gauss quadrature."""
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    lame, shear = 0.3 / (1.3 * 0.4), 1 / 2.6
    d = np.diag([2 * shear] * 3 + [shear] * 3)
    d[:3, :3] += lame
    k = np.zeros((24, 24))
    for point in itertools.product(0.5 + np.array([-0.5, 0.5]) / np.sqrt(3), repeat=3):
        hats = np.where(corners, point, 1 - np.array(point))
        slopes = (2 * corners - 1) * hats.prod(axis=1, keepdims=True) / hats
        b = np.zeros((6, 24))
        for strain, (i, j) in enumerate([(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)]):
            b[strain, i::3] = slopes[:, j]
            b[strain, j::3] = slopes[:, i]
        k += b.T @ d @ b / 8
    return corners, k


def test_elasticity_is_the_assembled_cantilever():
    corners, element = cube_stiffness()
    nodes = np.arange(4 * 3 * 2).reshape(4, 3, 2)
    k = np.zeros((72, 72))
    for cell in np.ndindex(3, 2, 1):
        unknowns = (3 * nodes[tuple((corners + cell).T)][:, None] + np.arange(3)).ravel()
        k[np.ix_(unknowns, unknowns)] += element
    found = as_read("gen:elasticity3d:3x2x1", 54, ranks=3)
    assert np.allclose(found, k[18:, 18:], rtol=0, atol=1e-14)


def test_the_cantilever_bends_as_a_beam():
    load = np.zeros((60, 49, 3))
    load[-1, :, 2] = 1 / 49
    rhs = write("f.mtx", load.ravel())
    report("solve", "gen:elasticity3d:60x6x6", "--rhs", rhs, "-o", "u.mtx", ranks=2)
    tip = read("u.mtx").reshape(load.shape)[-1, :, 2].mean()
    assert tip == pytest.approx(60**3 / (3 * 6**4 / 12), rel=0.03)


def test_random_and_iota():
    a = as_read("gen:random:40x30:5", 30)
    assert np.array_equal(a, as_read("gen:random:40x30:5", 30, ranks=6))
    assert not np.any(a == as_read("gen:random:40x30:6", 30))
    assert -1 <= a.min() < -0.9 < 0.9 < a.max() < 1
    assert as_read("gen:iota:5", 1, ranks=3).ravel().tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "name",
    [
        "gen:",
        "gen:what:3",
        "gen:poisson2d",
        "gen:poisson2d:0",
        "gen:poisson3d:2x2",
        "gen:random:3x3:x",
        "gen:iota:4:i7",
    ],
)
def test_bad_generators(name):
    assert "is not a generator" in refusal("solve", name)
