"""What info says of the files in ../shared, and of matrices made here."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import SHARED, launch, manifest, refusal, report, write

ON_THREE_RANKS = ("bcsstk01.rsa", "layout_system.txt", "scipy_csc.npz", "bad_value.mtx")


@pytest.mark.parametrize("row", manifest("formats", "file"))
def test_a_file_as_users_have_it(row):
    path = SHARED / "formats" / row["file"]
    for ranks in (1, 3) if row["file"] in ON_THREE_RANKS else (1,):
        if row["expect"] == "error":
            assert row["file"] in refusal("info", path, ranks=ranks)
            continue
        found = report("info", path, ranks=ranks)
        for key in ("rows", "cols", "nonzeros"):
            assert found[key] == int(row[key])
        assert found["frobenius_norm"] == pytest.approx(float(row["frobenius_norm"]), rel=1e-12)


@pytest.mark.parametrize(
    ("matrix", "method", "reason"),
    [
        ([[2, -1], [-1, 2]], "cg", "symmetric"),
        ([[2, -1], [-1.5, 2]], "direct", "not symmetric"),
        ([[-2, 1], [1, -2]], "auto", "takes cg, since the matrix is symmetric with a negative"),
        ([[1, 0, 0], [-1, 2, -1], [0, -1, 2]], "auto", "takes cg, since without its rows"),
        ([[2, 0], [3, 2]], None, "--symmetric"),
        ([[2, 1], [0, 0]], None, "empty"),
        ([[1, 3], [3, 1]], "direct", "indefinite"),
        ([[0, 1], [1, 2]], "direct", "zeros on its diagonal"),
        ([[1, 2, 3]], None, "square"),
    ],
)
def test_solve_converges_with_the_recommended_method(matrix, method, reason):
    found = report("info", write("a.mtx", np.array(matrix, float)))
    assert found["method"] == method
    assert reason in found["method_reason"]
    if method:
        assert report("solve", "a.mtx", "--method", method)["status"] == "converged"


def test_a_mesh_has_blocks_and_a_solve_needs_about_the_memory_said():
    mesh = "gen:elasticity3d:60x20x20"
    found = report("info", mesh)
    assert (found["block_size"], found["symmetric"], found["format"]) == (3, True, "generator")
    idle, peak = (
        report("solve", a, "--iterations", 1)["peak_memory_bytes"]
        for a in ("gen:poisson2d:2", mesh)
    )
    assert 0.5 < found["solve_memory_bytes"] / (peak - idle) < 2


def test_a_table_with_one_more_row_is_a_system():
    summary = launch("info", "-", input="4 1.5\n1.5 3\n1 2\n").stdout
    assert "2 x 2" in summary
    assert "a right-hand side (2 x 1)" in summary
    assert "assumed" in summary
    assert summary.endswith("+----+\n|####|\n|####|\n+----+\n")


def colours_of(png):
    """Decodes a PNG with a palette and no filters."""
    assert png[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = {}, 8
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4], "big")
        assert zlib.crc32(png[at + 4 : end]) == int.from_bytes(png[end : end + 4], "big")
        chunks[png[at + 4 : at + 8]] = png[at + 8 : end]
        at = end + 4
    assert list(chunks) == [b"IHDR", b"PLTE", b"IDAT", b"IEND"]
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, width + 1)
    return np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)[lines[:, 1:]]


def test_the_picture_marks_the_nonzeros():
    a = scipy.sparse.random(500, 700, 0.01, random_state=1)
    report("info", write("a.mtx", a), "--plot", "a.png", ranks=3)
    inside = colours_of(Path("a.png").read_bytes())[4:-4, 4:-4]
    assert np.array_equal((inside != 255).any(axis=2), a.toarray() != 0)
    assert "must end in .png" in refusal("info", "a.mtx", "--plot", "a.mtx")
    assert "cannot write" in refusal("info", "absent", "--plot", "no/a.png", code=3)
