"""The files that scan, select and partition read and write."""

import gzip
import io
import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import load, refusal, report, write

ITEMS = np.random.default_rng(4).integers(-999, 999, 500)


def as_read(name, *flags, **options):
    """No item passes, so the second group is a copy."""
    report("partition", name, "--if", "lt:-inf", "-o", "copy.npy", *flags, **options)
    return load("copy.npy")


def file_of(content, name="in.dat"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("text", "dtype", "expected"),
    [
        ("# made by hand\r\n\r\ncount\r\n+1 # one\r\n-2\r\n\t007 ", "i8", [1, -2, 7]),
        ("1 2\t3\r4\r", "i8", [1, 2, 3, 4]),
        ('"x"\n"1.5"\n2,\n'.encode("utf-16"), "f8", [1.5, 2]),
        ("1, 2, 3", "i8", [1, 2, 3]),
        (f"{2**64 - 1}\n-0\n", "u8", [2**64 - 1, 0]),
        (f"{-(2**63)}\n{2**53 + 1}\n", "i8", [-(2**63), 2**53 + 1]),
        (f"nan\n-Inf\n1D2\n{10**20}\n", "f8", [np.nan, -np.inf, 100, 1e20]),
        ("%%MatrixMarket matrix array integer general\n%\n1 2\n5\n6\n", "i8", [5, 6]),
    ],
)
def test_text_as_people_save_it(text, dtype, expected):
    found = as_read(file_of(text))
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, np.array(expected, dtype))


def test_one_real_on_the_last_rank_makes_all_real():
    found = as_read(file_of("1\n-0\n" + "3\n" * 50 + "0.5"), "--batch", 7, ranks=3)
    assert found.tobytes() == np.array([1, -0.0] + [3] * 50 + [0.5]).tobytes()


def test_a_chosen_type_reads_whole_numbers_exactly():
    found = as_read(file_of("9.007199254740993e15 -1.0"), "--type", "i64")
    assert found.tolist() == [2**53 + 1, -1]
    assert "line 2: u8 cannot hold '256'" in refusal("scan", "-", "--type", "u8", input="1\n256")


@pytest.mark.parametrize("name", ["long.txt", "long.txt.gz", "long.npy.gz"])
def test_an_input_of_several_rounds(name):
    items = np.random.default_rng(1).integers(-(10**17), 10**17, 600000)
    content = npy(items) if "npy" in name else "\n".join(map(str, items.tolist())).encode()
    file_of(gzip.compress(content, 0) if name.endswith("gz") else content, name)
    assert np.array_equal(as_read(name, "--batch", 70001, ranks=2), items)


@pytest.mark.parametrize(
    ("array", "version"),
    [
        (ITEMS.astype(">i2"), (1, 0)),
        (ITEMS.astype(">f8").reshape(1, -1), (2, 0)),
        (np.asfortranarray(ITEMS.astype("<f4").reshape(-1, 1)), (3, 0)),
        (np.array(7, "u4"), None),
    ],
)
def test_npy(array, version):
    found = as_read(file_of(npy(array, version)), "--batch", 64, ranks=2)
    assert found.dtype == array.dtype.newbyteorder("=")
    assert np.array_equal(found, array.ravel())


def test_npy_from_standard_input():
    with open(file_of(npy(ITEMS > 0))) as stream:
        found = as_read("-", input=None, stdin=stream, ranks=3)
    assert found.dtype == "u1"
    assert np.array_equal(found, ITEMS > 0)


def test_hdf5():
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file.create_dataset("a/b", data=ITEMS.astype(">i4"), chunks=(37,), compression="gzip")
    assert np.array_equal(as_read("in.h5", "--batch", 50, ranks=3), ITEMS)
    with h5py.File("in.h5", "a") as file:
        file["mask"] = (ITEMS > 0).reshape(1, -1)
        file["names"] = ["x"]
    report("select", "in.h5:/a/b", "--flags", "in.h5:mask", "-o", "in.h5:/kept", ranks=2)
    assert np.array_equal(load("in.h5:/kept"), ITEMS[ITEMS > 0])
    assert np.array_equal(load("in.h5:/a/b"), ITEMS)
    assert "4 datasets" in refusal("scan", "in.h5")
    assert "is a group" in refusal("scan", "in.h5:/a")
    assert "there is no in.h5:/c" in refusal("scan", "in.h5:/c", ranks=2)
    assert "neither integers nor reals" in refusal("scan", "in.h5:/names")
    assert "cannot read cut.h5" in refusal(
        "scan", file_of(Path("in.h5").read_bytes()[:3000], "cut.h5")
    )


def test_a_vector_in_a_matrix_format():
    row = scipy.sparse.csr_matrix(np.maximum(ITEMS, 0) / 4)
    expected = row.toarray().ravel()
    scipy.sparse.save_npz("row.npz", row)
    scipy.io.savemat("two.mat", {"a": expected + 1, "b": expected})
    report("convert", write("column.mtx", row.T), "sparse.h5")
    report("convert", "column.mtx", "vector.petsc", "--layout", "dense")
    for name, ranks in {"row.npz": 3, "column.mtx": 2, "two.mat:b": 1, "sparse.h5": 1}.items():
        assert np.array_equal(as_read(name, "--batch", 37, ranks=ranks), expected)
    with open("vector.petsc") as stream:
        assert np.array_equal(as_read("-", input=None, stdin=stream), expected)
    assert as_read(file_of("3 1\n7\n8\n9\n"), "--format", "sized").tolist() == [7, 8, 9]
    assert "is 2 x 2" in refusal("scan", write("square.mtx", scipy.sparse.identity(2)))


def test_outputs_in_the_matrix_formats():
    tests = ("--if", "lt:-500", "--if", "lt:0")
    outputs = ("-o", "low.mtx.gz", "-o", "mid.csv", "-o", "high.petsc")
    report("partition", file_of(npy(ITEMS)), *tests, *outputs, "--batch", 64, ranks=3)
    low = scipy.io.mmread("low.mtx.gz")
    assert low.dtype == "i8"
    assert np.array_equal(low, ITEMS[ITEMS < -500].reshape(-1, 1))
    assert np.array_equal(load("mid.csv"), ITEMS[(ITEMS >= -500) & (ITEMS < 0)])
    assert np.array_equal(np.fromfile("high.petsc", ">f8", offset=8), ITEMS[ITEMS >= 0])
    assert "would round item 2" in refusal("scan", "-", "-o", "x.petsc", input=f"{2**53}\n1")
    assert "use .npy" in refusal("scan", "gen:iota:3", "-o", "x.npz")


def test_generators_agree_with_the_matrices():
    report("gemm", "gen:random:50x1:9", write("one.mtx", [1.0]), "-o", "column.mtx")
    assert np.array_equal(as_read("gen:random:50x1:9", ranks=3), as_read("column.mtx"))
    assert np.array_equal(as_read("gen:iota:300:i8"), np.arange(1, 301).astype("i1"))


BAD = [
    ("1\n" * 40 + "x7\n", "line 41: 'x7' is not a number"),
    ("NA\n1\n", "line 1: 'NA'"),
    ("1\n#N/A\n2\n", "line 2: '#N/A'"),
    ("1,5\n2,5\n", "line 1: '1,5' may be one number or several"),
    ("1,,2\n", "a value is missing"),
    ("time value\n0 5\n1 6\n", "line 2: this is a table"),
    ("# t v\n0 10\n1 20\n", "line 2: this is a table"),
    ("0\t10\n1\t20\n", "line 1: this is a table"),
    ("1,\n,\n3,\n", "line 2: a value is missing"),
    ("1, 2,,", "a value is missing"),
    ("1\t\t3", "a value is missing"),
    ("nothing here\n", "no numbers follow"),
    (f"-1\n{2**63}\n", "line 2: no 64-bit integer type"),
    ("%%MatrixMarket matrix array real general\n3 1\n1\n2\n", "3 values are declared"),
    (bytes(64), "is binary"),
    (npy(ITEMS)[:-9], "ends early, after 498 of 500 items"),
    (gzip.compress(npy(ITEMS)[:-9]), "ends early, after 498 of 500 items"),
    (npy(ITEMS)[:40], "ends early, in its header"),
    (npy(ITEMS) * 2, "more follows"),
    (npy(np.ones((2, 3))), "is 2 x 3"),
    (npy([1j]), "dtype '<c16'"),
]


@pytest.mark.parametrize(("content", "cause"), BAD, ids=[cause for _, cause in BAD])
def test_bad_input(content, cause):
    assert cause in refusal("scan", file_of(content), ranks=2 if "41" in cause else 1)


def test_text_reads_back_to_the_bit():
    items = np.array([0.1, -0.0, 3, 1e22, 5e-324, -np.inf, 1.7976931348623157e308])
    report("select", file_of(npy(items)), "--unique", "-o", "out.txt", ranks=2)
    assert load("out.txt").tobytes() == as_read("out.txt").tobytes() == items.tobytes()


@pytest.mark.parametrize("name", ["x.txt", "x.npy", "x.h5"])
def test_the_output_may_be_the_input(name):
    report("select", "gen:iota:99", "--unique", "-o", name)
    report("partition", name, "--if", "gt:60", "-o", name, "--batch", 8, ranks=2)
    assert load(name).tolist() == [*range(61, 100), *range(1, 61)]
    assert os.listdir() == [name]


def test_outputs_are_checked_before_the_input_is_read():
    assert "cannot write nowhere/x.npy" in refusal("scan", "absent", "-o", "nowhere/x.npy", code=3)


@pytest.mark.parametrize("name", ["big.txt", "big.npy", "big.h5"])
def test_a_failed_write_replaces_no_output(name):
    for old in ("small.txt", name):
        Path(old).write_text("old")
    args = ("partition", "gen:iota:4000000", "--if", "lt:5", "-o", "small.txt", "-o", name)
    limit = (20 << 20, 20 << 20)
    message = refusal(
        *args, code=3, ranks=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert f"cannot write {name}" in message
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "small.txt": "old",
        name: "old",
    }
