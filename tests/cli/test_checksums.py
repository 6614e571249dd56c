"""Holds the bits of every method and preconditioner, so that they change only on purpose.

After such a change, `python3 tests/cli/test_checksums.py` writes the table anew.
"""

import csv
import json
import os
import tempfile

import numpy as np
import pytest
import scipy.sparse
from conftest import ROOT, SHARED, launch

TABLE = ROOT / "tests/data/checksums.tsv"
FIELDS = ("status", "iterations", "checksum")
with TABLE.open() as lines:
    ROWS = list(csv.DictReader(lines, delimiter="\t"))


def write_inputs():
    """A plate of 30 x 30 nodes in a scrambled order, with loads, a guess and supports."""
    n = 900
    order = np.arange(n) * 367 % n
    line = scipy.sparse.diags([-1, 2, -1], [-1, 0, 1], (30, 30))
    scale = scipy.sparse.diags(1 + np.arange(n) % 7 / 8)
    plate = (scale @ scipy.sparse.kronsum(line, line) @ scale).tocsr()[order][:, order]
    scipy.sparse.save_npz("plate.npz", plate)
    penalties = scipy.sparse.diags(np.where(np.arange(n) % 50 == 0, 1e20, 0))
    scipy.sparse.save_npz("penalty.npz", (plate + penalties).tocsr())
    np.save("loads.npy", (np.arange(3 * n).reshape(n, 3) * 37 % 101 - 50) * [1, 1e-12, 0])
    np.save("guess.npy", (np.arange(3 * n).reshape(n, 3) % 5) * [1, 1e-12, 1])
    np.savetxt("fixed.txt", [(1, 0), (77, 0.3), (500, -2), (900, 0)], fmt=("%d", "%g"))


def outcome(arguments, ranks):
    words = arguments.replace("SHARED", str(SHARED)).split()
    result = json.loads(launch("solve", *words, "--device", "cpu", "--json", ranks=ranks).stdout)
    return [str(result[field]) for field in FIELDS]


@pytest.mark.parametrize("number", range(len(ROWS)), ids=[row["arguments"] for row in ROWS])
def test_the_bits_are_those_on_record(number):
    row = ROWS[number]
    if "SHARED" in row["arguments"] and not SHARED.exists():
        pytest.skip(f"{SHARED} is absent")
    write_inputs()
    ranks = 3 if number % 4 == 0 else 1
    assert outcome(row["arguments"], ranks) == [row[field] for field in FIELDS]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        table = [[row["arguments"], *outcome(row["arguments"], 1)] for row in ROWS]
    TABLE.write_text("".join("\t".join(row) + "\n" for row in [["arguments", *FIELDS], *table]))
