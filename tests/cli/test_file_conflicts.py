"""No output may destroy an input or another output, by whatever name it is reached."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import load, refusal, report, write


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    a = 4 * np.identity(4) - np.eye(4, k=1) - np.eye(4, k=-1)
    with h5py.File("K.h5", "w") as file:
        file["A"], file["b"], file["coords"] = a, a.sum(axis=1), np.arange(4.0)
        file["alias"], file["here"] = h5py.SoftLink("/A"), h5py.SoftLink("/")
        file["run/A"] = a
    with h5py.File("lone.h5", "w") as file:
        file["values"] = [1, 2, 3]
    with h5py.File("pair.h5", "w") as file:
        file["A"], file["b"] = a, a[0]
    write("K.mtx", a)
    np.savez("K.npz", A=a, b=a[0])
    np.save("b.npy", a.sum(axis=1))
    Path("fixed.txt").write_text("1 1\n")
    Path("soft.h5").symlink_to("K.h5")
    Path("ahead.h5").symlink_to("new.h5")
    Path("dot").symlink_to(".")
    for name in ("hard.h5", "c.part"):
        os.link("K.h5", name)
    os.link("K.mtx", "K.png")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "solve K.h5:/A --checkpoint K.h5 --checkpoint-every 1",
        "solve K.h5:/A --history soft.h5",
        "solve K.h5:/A --history hard.h5",
        "solve K.h5:/A --fixed fixed.txt --reactions dot/K.h5",
        "solve K.h5:/A -o K.h5",
        "solve K.h5:/A -o K.h5://./A",
        "solve K.h5:/A -o K.h5:/here/A",
        "solve K.h5:/alias -o K.h5:/A",
        "solve K.h5:/run -o K.h5:/run/A",
        "solve K.h5:/A -o K.h5:/coords",
        "solve K.h5:/A --fixed fixed.txt --reactions K.h5:/b",
        "solve K.mtx -o K.mtx",
        "solve K.mtx --fixed fixed.txt -o fixed.txt",
        "solve K.mtx --rhs K.h5:/b -o K.h5",
        "solve c.part --checkpoint c",
        "solve K.npz:/A --history K.npz",
        "gemm K.h5:/A K.mtx -o K.h5",
        "convert pair.h5 pair.h5",
        "convert K.npz:/A K.npz",
        "scan K.h5:/b -o K.h5",
        "select b.npy --flags K.h5:/b -o soft.h5",
        "info K.mtx --plot K.png",
    ],
)
def test_an_output_may_not_destroy_an_input(line):
    before = contents()
    assert "the input would be lost" in refusal(*line.split())
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "solve K.mtx --fixed fixed.txt -o K.h5:/x --reactions K.h5:x",
        "solve K.mtx --fixed fixed.txt -o new.h5:/x --reactions dot/new.h5:/x/r",
        "solve K.mtx --fixed fixed.txt -o new.h5 --reactions ahead.h5:/x",
        "solve K.mtx --checkpoint new --history new.part",
        "partition b.npy --if gt:2 -o new.h5:/a/b -o new.h5:/a",
    ],
)
def test_outputs_may_not_overwrite_each_other(line):
    before = contents()
    assert "overwrite each other" in refusal(*line.split(), ranks=2)
    assert contents() == before


def test_standard_input_may_be_a_file_too():
    with open("K.mtx") as matrix:
        message = refusal("solve", "-", "--history", "K.mtx", input=None, stdin=matrix)
    assert "the input would be lost" in message


def test_a_result_may_join_its_input():
    supports = ("--fixed", "fixed.txt", "--reactions")
    report("solve", "K.h5:/A", "-o", "K.h5:/x", *supports, "K.h5:/xr", ranks=2)
    report("solve", "K.h5:/run", "-o", "K.h5:/run/x")
    report("solve", "K.mtx", "-o", "new.h5", *supports, "new.h5:/xr")
    for name in ("K.h5:/x", "K.h5:/run/x", "new.h5:/x"):
        assert load(name) == pytest.approx(np.ones(4))
    assert load("K.h5:/xr").shape == load("new.h5:/xr").shape == (1, 2)
    assert load("K.h5:/A")[0, 0] == 4


def test_a_result_may_replace_an_operand():
    report("solve", "K.mtx", "--rhs", "b.npy", "-o", "b.npy")
    report("solve", "K.h5:/A", "--guess", "b.npy", "-o", "b.npy")
    assert load("b.npy") == pytest.approx(np.ones(4))
    report("gemm", "K.h5:/A", "K.mtx", "-o", "K.h5:/A")
    assert load("K.h5:/A")[0, 0] == 17
    report("scan", "lone.h5:/values", "-o", "lone.h5")
    report("scan", "lone.h5", "-o", "lone.h5")
    assert load("lone.h5").tolist() == [1, 4, 10]
