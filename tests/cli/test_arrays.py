"""scan, select, partition and bench, against NumPy."""

import operator
import os
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import launch, load, refusal, report

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def save(values, name="in.npy"):
    np.save(name, values)
    return name


def sample(dtype, count=300):
    """Whole numbers, so that a sum is exact in any order."""
    low = 0 if np.dtype(dtype).kind == "u" else -100
    return np.random.default_rng(5).integers(low, 101, count).astype(dtype)


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("index", "dtype"), enumerate(TYPES))
def test_a_sum_widens_as_numpys_does(index, dtype):
    items, output = sample(dtype), ("out.npy", "out.h5")[index % 2]
    result = report("scan", save(items), "-o", output, "--batch", 32, ranks=1 + index % 3)
    assert_same(load(output), np.cumsum(items))
    assert (result["count"], result["last"]) == (300, items.sum())


@pytest.mark.parametrize(
    ("op", "items", "first"),
    [
        ("prod", np.array([3, -2, 100, 100, 100, 100, 100, -7], "i1"), 1),
        ("min", sample("i2"), 32767),
        ("max", np.array([-3, -5, 2, np.nan, 9, 1], "f4"), -np.inf),
    ],
)
def test_the_other_operators(op, items, first):
    expected = UFUNCS[op].accumulate(items)
    args = ("scan", save(items), "--op", op, "-o", "out.npy", "--batch", 2)
    report(*args)
    assert_same(load("out.npy"), expected)
    report(*args, "--exclusive", ranks=3)
    assert_same(load("out.npy"), np.insert(expected[:-1], 0, first))


def test_a_scan_has_the_same_bits_however_it_is_cut():
    args = ("scan", "gen:random:5001x1:3")
    results = [
        report(*args, "-o", "a.npy"),
        report(*args, "-o", "b.txt", "--batch", 100, ranks=3),
        report(*args, "-o", "c.h5", "--batch", 64, "--algorithm", "tree", ranks=4),
        report(*args, ranks=9),
    ]
    assert load("a.npy").tobytes() == load("b.txt").tobytes() == load("c.h5").tobytes()
    assert {(r["checksum"], r["last"]) for r in results} == {
        (results[0]["checksum"], load("a.npy")[-1])
    }


def test_the_checksum_sees_values_and_order():
    texts = ("1 2 3", "1 3 2", "1 2 4")
    assert len({report("select", "-", "--unique", input=t)["checksum"] for t in texts}) == 3


@pytest.mark.parametrize(
    ("op", "items", "position"),
    [
        ("sum", np.array([1] * 9 + [2**63 - 10, 1, -5]), 11),
        ("sum", np.array([2**64 - 1, 0, 1], "u8"), 3),
        ("prod", np.arange(1, 30, dtype="i1"), 21),
    ],
)
def test_an_overflow_names_its_item_and_replaces_nothing(op, items, position):
    Path("out.txt").write_text("old")
    args = ("scan", save(items), "--op", op, "-o", "out.txt", "--batch", 2)
    assert f"overflow: at item {position} " in refusal(*args, ranks=2)
    assert Path("out.txt").read_text() == "old"
    assert sorted(os.listdir()) == ["in.npy", "out.txt"]


def test_an_overflow_that_is_never_written_is_none():
    text = f"{2**64 - 1} 1"
    assert report("scan", "-", "--exclusive", input=text)["last"] == 2**64 - 1


EDGES = {
    "u1": [0, 1, 2, 3, 254, 255],
    "i1": [-128, -3, -2, 0, 127],
    "i8": [-(2**63), 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 2, 2**63 - 1],
    "u8": [0, 2**63, 2**64 - 2, 2**64 - 1],
    "f4": [np.nan, -np.inf, -3e38, -0.0, 0, 1e-45, 0.1, 0.10000001, 3e38, np.inf],
    "f8": [np.nan, -np.inf, -0.0, 0, 5e-324, 0.1, 1e308, np.inf],
}


def passes(items, test):
    if test == "finite":
        return np.isfinite(items)
    compare, constant = getattr(operator, test[:2]), test[3:]
    if items.dtype.kind != "f":
        return np.array([compare(int(item), Fraction(constant)) for item in items])
    if abs(float(constant)) > 1e39:
        return compare(items.astype("f8"), float(constant))
    return compare(items, items.dtype.type(constant))


@pytest.mark.parametrize(
    "case",
    [
        "u1 gt:2.5 lt:-1",
        "u1 eq:2.5 le:25e-1",
        "u1 gt:1e30 ne:256",
        "i1 lt:-2.5 ge:-.5",
        "i1 le:-129 finite",
        "i8 eq:9007199254740993 gt:9223372036854775806.5",
        "u8 ge:18446744073709551615 ne:9.223372036854775808e18",
        "f4 eq:0.1 gt:0",
        "f4 eq:1e300 lt:1e300",
        "f4 le:-1e300 ge:1e300",
        "f8 gt:inf lt:-inf",
        "f8 ge:inf finite",
        "f8 le:-0 ne:0.1",
    ],
)
def test_constants_compare_as_numbers(case):
    dtype, one, two = case.split()
    items = np.array(EDGES[dtype], dtype)
    names = ["a.npy", "b.npy", "c.npy"]
    report("partition", save(items), "--if", one, "--if", two, *(f"-o{name}" for name in names))
    first, second = passes(items, one), passes(items, two)
    for name, group in zip(names, (first, ~first & second, ~first & ~second), strict=True):
        assert_same(load(name), items[group])


@pytest.mark.parametrize(
    ("outputs", "ranks"),
    [
        ("all.txt", 3),
        ("all.npy", 4),
        ("all.h5", 2),
        ("a.txt.gz b.npy c.h5", 3),
        ("f.h5:/a f.h5:/more/b f.h5:/c", 2),
    ],
)
def test_three_groups_go_to_one_output_or_three(outputs, ranks):
    items = sample("i2")
    groups = [items[items < -50], items[(items >= -50) & (items < 10)], items[items >= 10]]
    flags = [word for name in outputs.split() for word in ("-o", name)]
    args = ("partition", save(items), "--if", "lt:-50", "--if", "lt:10")
    result = report(*args, *flags, "--batch", 17, ranks=ranks)
    assert result["counts"] == [len(group) for group in groups]
    assert result["checksum"] == report(*args)["checksum"]
    expected = groups if " " in outputs else [np.concatenate(groups)]
    assert [load(name).tolist() for name in outputs.split()] == [e.tolist() for e in expected]


@pytest.mark.parametrize(
    "kinds", [np.array([0, 256, -1], "i2"), np.array([-0.0, 0.25, np.nan]), np.array([False, True])]
)
def test_any_flag_but_zero_selects(kinds):
    items, flags = sample("f4"), np.random.default_rng(1).choice(kinds, 300)
    args = (save(items), "--flags", save(flags, "flags.npy"), "--batch", 16)
    assert report("select", *args, "-o", "a.h5", ranks=3)["counts"] == [np.count_nonzero(flags)]
    report("partition", *args, "-o", "b.npy", "-o", "c.npy")
    for name, wanted in (("a.h5", flags != 0), ("b.npy", flags != 0), ("c.npy", flags == 0)):
        assert_same(load(name), items[wanted])


def test_unique_looks_across_ranks_and_batches():
    items = np.repeat([1.0, 2, 1, np.nan, 0, -0.0, 7], [1, 30, 4, 2, 5, 5, 9])
    report("select", save(items), "--unique", "-o", "out.h5", "--batch", 4, ranks=3)
    assert_same(load("out.h5"), np.array([1, 2, 1, np.nan, np.nan, 0, 7]))


def test_hdf5_holds_the_settings():
    report("partition", "gen:iota:9:u16", "--if", "gt:6", "-o", "p.h5")
    with h5py.File("p.h5") as file:
        assert file.attrs["foxgrid_format_version"] == 1
        wanted = {"command": "partition", "test": "gt:6", "count": 9, "group_1_count": 3}
        assert wanted.items() <= dict(file["values"].attrs).items()


def test_a_small_result_is_printed():
    args = ("partition", "-", "--if", "gt:2", "--quiet", "--batch", 1)
    assert launch(*args, input="1 5 2 7 3", ranks=2).stdout == "5\n7\n3\n1\n2\n"
    assert launch("scan", "gen:iota:4").stdout.endswith("\n1\n3\n6\n10\n")
    assert "name a file with -o" in launch("scan", "gen:iota:101").stdout
    piped = launch("scan", "gen:iota:200", "-o", "-", ranks=2)
    assert piped.stdout.split() == [str(n * (n + 1) // 2) for n in range(1, 201)]


def test_nothing_in_and_nothing_out():
    result = report("scan", "-", "-o", "a.h5", ranks=2)
    assert (result["count"], result["last"], load("a.h5").shape) == (0, None, (0,))
    assert report("partition", "a.h5", "--if", "gt:0", "-o", "b.npy")["counts"] == [0, 0]
    assert report("select", "b.npy", "--unique", "-o", "c.txt")["counts"] == [0]
    assert Path("c.txt").read_text() == ""
    assert "c.txt holds no numbers" in launch("scan", "c.txt").stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("select gen:iota:3", "select needs one of"),
        ("select gen:iota:3 --unique --if gt:0", "select needs one of"),
        ("select gen:iota:3 --if >0", "is not a test"),
        ("select gen:iota:3 --if ne:nan", "use finite"),
        ("select - --flags -", "standard input"),
        ("partition gen:iota:3 --if gt:0 --if gt:1 --if gt:2", "once or twice"),
        ("partition gen:iota:3 --if gt:0 -o a.txt -o b.txt -o c.txt", "2 groups, but 3 outputs"),
        ("partition gen:iota:3 --if gt:0 -o a.npy -o ./a.npy", "overwrite each other"),
        ("partition gen:iota:3 --if gt:0 -o a.h5:/x -o a.h5:x", "overwrite each other"),
        ("scan gen:iota:3 -o a.txt -o b.txt", "only partition"),
        ("scan gen:iota:3 -o a.xlsx", "end its name in .h5"),
        ("scan gen:iota:3 -o -", "standard output"),
        ("scan gen:iota:3 --type f32", "holds i64, not f32"),
        ("scan gen:random:3x2", "does not make a vector"),
        ("bench sort", "the choices are solve|gemm|scan|select"),
    ],
)
def test_bad_usage(args, cause):
    assert cause in refusal(*args.split())
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("kernel", "dtype", "ranks"),
    [("scan", "f32", 2), ("select", "u8", 1), ("partition", "i64", 3), ("load", "i16", 1)],
)
def test_a_benchmark_checks_its_answer(kernel, dtype, ranks):
    result = report("bench", kernel, "--type", dtype, "--count", 200001, ranks=ranks)
    assert result["verified"]
    assert 0 < result["min_seconds"] <= result["median_seconds"] <= result["max_seconds"]
    assert result["items_per_second"] == pytest.approx(200001 / result["median_seconds"])
    assert result["share_of_copy"] > 0


def test_nans_have_the_same_bits_too():
    name = save([np.inf, -np.inf, np.nan] + [1.0] * 300)
    files = set()
    for ranks, batch in ((1, 512), (2, 64), (1, 1)):
        report("scan", name, "-o", "out.npy", "--batch", batch, ranks=ranks)
        files.add(Path("out.npy").read_bytes())
    assert len(files) == 1
