"""An input that cannot be right is refused before it has cost much.

A file's end is spoiled where it must not be reached, so a reader that gets there says so instead.
"""

import gzip
import io
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import launch, load, refusal, report

BANNER = b"%%MatrixMarket matrix coordinate real general\n"
SOLVE = ("solve", "gen:poisson2d:5")
ROWS = 30_000_000
LONG = 3_000_000


def cut_gzip(data):
    return gzip.compress(data, 1)[:-20]


def npy(array):
    memory = io.BytesIO()
    np.save(memory, array)
    return memory.getvalue()


def file_of(data):
    Path("input").write_bytes(data)
    return "input"


def corners():
    return scipy.sparse.coo_matrix(([1.5, 2.5], ([0, ROWS - 1], [0, ROWS - 1])))


@pytest.mark.parametrize(
    ("name", "flags", "ranks"),
    [
        ("a.mtx", (), 1),
        ("a.mtx", ("--rhs", f"gen:random:{ROWS}x1"), 3),
        ("a.npz", (), 2),
        ("a.txt", ("--format", "triplets"), 1),
    ],
)
def test_rows_that_are_only_declared_take_no_memory(name, flags, ranks):
    scipy.io.mmwrite("a.mtx", corners(), symmetry="general")
    scipy.sparse.save_npz("a.npz", corners())
    Path("a.txt").write_text(f"1 1 1.5\n{ROWS} {ROWS} 2.5\n")
    result = report("solve", name, *flags, ranks=ranks, code=2)
    assert "in row 2, which is an empty row" in result["message"]
    assert f"has {ROWS} rows, but its entries fill at most 2" in result["message"]


def test_rows_that_are_only_declared_are_refused_wherever_a_system_is_solved():
    file_of(BANNER + b"2000 2000 1\n1 1 1\n")
    Path("fixed").write_text("2 0\n")
    for args in (
        ("solve", "input", "--layout", "dense"),
        ("solve", "input", "--fixed", "fixed"),
        ("bench", "solve", "input"),
    ):
        assert "its entries fill at most 1" in refusal(*args)


def test_a_support_needs_no_equation():
    Path("fixed").write_text("2 5\n3 7\n")
    report("solve", file_of(BANNER + b"3 3 1\n1 1 2\n"), "--fixed", "fixed", "-o", "x.npy")
    assert load("x.npy").tolist() == [1, 5, 7]


TOO_LONG = {
    "column": ("--rhs", lambda: b"1.5\n" * LONG + b"x\n"),
    "ones": ("--rhs", lambda: cut_gzip(b"1\n" * LONG)),
    "row": ("--guess", lambda: b"1.5 " * LONG + b"x\n"),
    "three columns": ("--rhs", lambda: b"1 1 1\n" * LONG + b"x\n"),
    "npy": ("--rhs", lambda: cut_gzip(npy(np.ones(LONG)))),
    "petsc": ("--rhs", lambda: cut_gzip(struct.pack(">ii", 1211214, LONG) + bytes(8 * LONG))),
    "coordinates": ("--coords", lambda: b"0.5 1.5\n" * LONG + b"x\n"),
    "declared coordinates": ("--coords", lambda: BANNER + b"30000000 3 1\nx\n"),
    "supports": ("--fixed", lambda: b"1 0\n" * LONG + b"x\n"),
}


@pytest.mark.parametrize("kind", TOO_LONG)
def test_a_file_that_is_far_too_long_is_not_read_to_its_end(kind):
    flag, content = TOO_LONG[kind]
    ranks = 2 if kind in ("column", "three columns", "npy") else 1
    assert "size mismatch" in refusal(*SOLVE, flag, file_of(content()), ranks=ranks)


def test_a_compressed_array_is_not_unpacked_to_find_its_length(monkeypatch):
    np.savez_compressed("b.npz", b=np.zeros(LONG))
    monkeypatch.setenv("TMPDIR", "/proc")  # where nothing can be unpacked
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(Path.cwd()))
    monkeypatch.setenv("OMPI_MCA_orte_top_session_dir", str(Path.cwd() / "ompi"))
    assert f"has {LONG} values" in refusal(*SOLVE, "--rhs", "b.npz")


def test_a_guess_with_too_many_columns_is_not_read():
    assert "the guess has 9 columns" in refusal(*SOLVE, "--guess", file_of(BANNER + b"25 9 1\nx\n"))


def test_flags_that_are_far_too_many_are_not_read_to_their_end():
    for content in (b"1\n" * LONG + b"x\n", cut_gzip(npy(np.ones(LONG, bool)))):
        assert "size mismatch" in refusal("select", "gen:iota:9", "--flags", file_of(content))


@pytest.mark.parametrize("layout", ["table", "sized", "triplets"])
def test_long_vectors_of_the_right_length_still_pass(layout):
    n, cases = 4, 400_000
    row = b"1.5 " * cases + b"\n"
    content = {
        "table": row * n,
        "sized": b"%d %d\n" % (n, cases) + b"1.5\n" * (n * cases),
        "triplets": b"".join(b"%d %d 1.5\n" % (1 + e % n, 1 + e // n) for e in range(cases)),
    }[layout]
    # The guess is compared only with loads that were accepted.
    message = refusal(
        "solve", "gen:poisson2d:2", "--rhs", file_of(content), "--guess", "gen:iota:4"
    )
    assert "the guess has 1 column" in message


@pytest.mark.parametrize(
    ("command", "start", "filler"),
    [
        ("info", b"", b"\n"),
        ("info", BANNER, b"% " + b"1" * 125 + b"\n"),
        ("solve", BANNER + b"1 1 1\n", b" \r\n"),
        ("info", b"1,2\n", b",\n"),
        ("scan", b"1\n", b"\n"),
        ("scan", b"", b" " * 1023 + b"\n"),
    ],
    ids=["table", "header", "entries", "empty cells", "array", "long lines"],
)
def test_endless_blank_lines_are_refused(command, start, filler):
    block = gzip.compress(filler * ((1 << 20) // len(filler)), 1)
    file_of(gzip.compress(start) + block * 200 + block[:-20])
    assert "blank lines and comments in a row" in refusal(command, "input")


def test_many_blank_lines_pass_if_numbers_come_between():
    block = gzip.compress(b"1" + b"\n" * (1 << 22), 1)
    assert launch("scan", file_of(block * 3), "-o", "-").stdout == "1\n2\n3\n"
