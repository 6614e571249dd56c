"""Runs the built command as a user would. FOXGRID_BUILD names the build folder."""

import csv
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FOXGRID_BUILD", ROOT / "build")).resolve() / "bin"
SHARED = ROOT.parent / "shared"
RANKS = [int(n) for n in os.environ.get("FOXGRID_TEST_RANKS", "1 2 3 4 6 9").split()]


def command(*args, ranks=1, program="foxgrid"):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    return [str(word) for word in (ROOT / "tests/one-host.sh", *launcher, BIN / program, *args)]


def launch(*args, ranks=1, program="foxgrid", **options):
    """A hang fails by the time limit."""
    options = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    words = ["timeout", "-k", "5", "200", *command(*args, ranks=ranks, program=program)]
    return subprocess.run(words, text=True, errors="replace", check=False, **options)


def report(*args, code=0, **options):
    """The JSON object of a run that must end with this exit code."""
    done = launch(*args, "--json", **options)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(*args, code=2, **options):
    """The message of a run that must fail, and print that message once."""
    done = launch(*args, "--json", **options)
    assert done.returncode == code, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert result["status"] == "error"
    assert done.stderr.count("foxgrid: error:") == 1
    return result["message"]


def read(path):
    matrix = scipy.io.mmread(str(path))
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def load(name):
    """An array that scan, select or partition wrote."""
    path, _, dataset = str(name).partition(":")
    if path.endswith(".h5"):
        with h5py.File(path) as file:
            return file[dataset or "values"][()]
    return np.load(path) if path.endswith(".npy") else np.loadtxt(path, ndmin=1)


def write(path, matrix):
    if not scipy.sparse.issparse(matrix):
        matrix = np.reshape(matrix, (len(matrix), -1))
    scipy.io.mmwrite(str(path), matrix, precision=17, symmetry="general")
    return path


def as_read(name, columns, **options):
    """What foxgrid makes of an input, seen through its product with the identity."""
    write("identity.mtx", scipy.sparse.identity(columns))
    flags = options.pop("flags", [])
    report("gemm", name, "identity.mtx", "-o", "copy.mtx", *flags, **options)
    return read("copy.mtx")


def manifest(folder, name, wanted=lambda row: True):
    """A parameter for each row of a manifest in ../shared, or one that is skipped."""
    path = SHARED / folder / "manifest.tsv"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{path} is absent"))]
    with path.open() as lines:
        rows = csv.DictReader(lines, delimiter="\t")
        return [pytest.param(row, id=row[name]) for row in rows if wanted(row)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
