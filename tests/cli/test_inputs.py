"""Matrix Market files as people have them, and the generators."""

import gzip
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import SHARED, as_read, manifest, read, refusal, report, write

CAUSES = {
    "bad_truncated.mtx": r"ends early, after 13 of 20 entries",
    "bad_too_many_entries.mtx": r"line 21: .*more entries than the 18 declared",
    "bad_index_out_of_range.mtx": r"line 19: row index 7 is beyond the 6 rows",
    "bad_zero_index.mtx": r"line 3: .*index 0, but indices start at 1",
    "bad_complex.mtx": r"complex values are not supported",
    "bad_nan.mtx": r"line 11: NaN at row 3, column 3",
    "bad_value.mtx": r"line 7: '5,25' is not a number",
    "bad_huge_count.mtx": r"1000000000000000 entries are declared, more than the file holds",
    "bad_empty.mtx": r"file is empty",
    "bad_html_page.mtx": r"an HTML page, not a matrix",
    "bad_git_lfs_pointer.mtx": r"a Git LFS pointer, not the data",
    "bad_symmetric_both_triangles.mtx": r"declared symmetric, but both triangles are stored",
    "bad_truncated.mtx.gz": r"gzip stream ends early",
}
CLEAN = (
    "%%MatrixMarket matrix coordinate real symmetric\n% a\n3 3 4\n1 1 4\n2 1 -1.5e0\n2 2 5\n3 3 6\n"
)
MATRIX = [[4, -1.5, 0], [-1.5, 5, 0], [0, 0, 6]]


@pytest.mark.parametrize(
    "row", manifest("formats", "file", lambda r: re.search(r"\.mtx|^mm_", r["file"]))
)
def test_shared_file(row):
    path = SHARED / "formats" / row["file"]
    for ranks in (1, 4):
        if row["expect"] == "error":
            assert re.search(CAUSES[row["file"]], refusal("solve", path, ranks=ranks))
            continue
        a = as_read(path, int(row["cols"]), ranks=ranks)
        i, j = np.indices(a.shape) + 1
        assert a.shape == (int(row["rows"]), int(row["cols"]))
        assert np.count_nonzero(a) == int(row["nonzeros"])
        assert np.linalg.norm(a) == pytest.approx(float(row["frobenius_norm"]), rel=1e-12)
        assert np.sum(a * (i + 2 * j)) == pytest.approx(float(row["weighted_sum"]), rel=1e-12)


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
