"""Products, scans and files from Python, in one process."""

import itertools

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from systems import laplacian, random

import foxgrid

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "bool"]


def items(dtype, count=5000):
    return np.random.default_rng(3).integers(-3, 4, count).astype(dtype)


@pytest.mark.parametrize("orders", itertools.product("CF", repeat=3), ids="".join)
@pytest.mark.parametrize("transposes", itertools.product([False, True], repeat=2), ids=str)
def test_gemm_in_every_layout(orders, transposes):
    a, b, c = random(7, 5), random(5, 9), np.array(random(7, 9), order=orders[2])
    stored = (
        np.array(matrix.T if transposed else matrix, order=order)
        for matrix, transposed, order in zip((a, b), transposes, orders, strict=False)
    )
    flags = {"transpose_a": transposes[0], "transpose_b": transposes[1]}
    product = foxgrid.gemm(*stored, alpha=2, beta=-3, c=c, **flags)
    assert product == pytest.approx(2 * a @ b - 3 * c)


def test_gemm_of_other_types_and_empty_shapes():
    single = random(4, 4).astype(np.float32)
    assert foxgrid.gemm(single, single).dtype == np.float32
    assert foxgrid.gemm([[1, 2]], [[3], [4]]).tolist() == [[11]]
    assert foxgrid.gemm(np.ones((2, 0)), np.ones((0, 3))).tolist() == [[0] * 3] * 2
    assert foxgrid.gemm(np.ones((0, 2)), np.ones((2, 3))).shape == (0, 3)


def test_gemm_names_a_mismatch():
    with pytest.raises(ValueError, match="a 2 x 3 matrix cannot multiply a 2 x 3 one"):
        foxgrid.gemm(random(2, 3), random(2, 3))
    with pytest.raises(ValueError, match="beta needs c"):
        foxgrid.gemm(random(2, 2), random(2, 2), beta=1)


@pytest.mark.parametrize("dtype", TYPES)
def test_scans_match_numpy(dtype):
    values = items(dtype)
    for op, peer in {"sum": np.add, "min": np.minimum, "max": np.maximum}.items():
        totals, expected = foxgrid.scan(values, op=op), peer.accumulate(values)
        assert totals.dtype == expected.dtype
        assert np.array_equal(totals, expected)


def test_a_scan_in_place_and_exclusive():
    values = np.arange(1, 6)
    assert foxgrid.scan(values, op="prod", exclusive=True, out=values) is values
    assert values.tolist() == [1, 1, 2, 6, 24]
    assert foxgrid.scan([]).size == 0


@pytest.mark.parametrize("dtype", TYPES)
def test_select_and_partition_match_numpy(dtype):
    values, flags = items(dtype), random(5000) > 0.2
    assert np.array_equal(foxgrid.select(values, flags), values[flags])
    chosen, others = foxgrid.partition(values, flags)
    assert np.array_equal(chosen, values[flags])
    assert np.array_equal(others, values[~flags])
    heads = [value for value, _ in itertools.groupby(values)]
    assert np.array_equal(foxgrid.select(values, unique=True), heads)


def test_bad_arrays_are_named():
    with pytest.raises(ValueError, match="3 items, 2 flags"):
        foxgrid.select([1, 2, 3], [True, False])
    with pytest.raises(TypeError, match="either flags or unique"):
        foxgrid.select([1, 2, 3])
    with pytest.raises(TypeError, match="not float16"):
        foxgrid.scan(np.ones(3, np.float16))
    with pytest.raises(ValueError, match="must be 1-D"):
        foxgrid.scan(np.ones((3, 3)))


def test_an_array_that_has_only_dlpack():
    class Exporter:
        def __dlpack__(self, **options):
            return np.arange(4).__dlpack__(**options)

        def __dlpack_device__(self):
            return 1, 0

    assert foxgrid.scan(Exporter()).tolist() == [0, 1, 3, 6]


def test_files_of_any_shape(tmp_path):
    wide = scipy.sparse.random(5, 300, 0.2, random_state=1)
    scipy.io.mmwrite(tmp_path / "wide.mtx", wide, precision=17)
    assert (foxgrid.read(tmp_path / "wide.mtx") != wide).nnz == 0
    for array in random(4, 3), random(6):
        np.save(tmp_path / "dense.npy", array)
        assert np.array_equal(foxgrid.read(tmp_path / "dense.npy"), array)
    assert (foxgrid.read("gen:poisson2d:7") != laplacian(7)).nnz == 0


def test_the_parts_of_a_file(tmp_path):
    scipy.io.savemat(tmp_path / "system.mat", {"A": laplacian(3), "b": random(9, 1)})
    assert np.array_equal(foxgrid.read(tmp_path / "system.mat", part="rhs"), random(9))
    with pytest.raises(ValueError, match="holds no coords"):
        foxgrid.read(tmp_path / "system.mat", part="coords")
    with pytest.raises(ValueError, match=r"absent\.mtx"):
        foxgrid.read(tmp_path / "absent.mtx")


def test_an_assumption_is_a_warning(tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n1.5,2\n3,4\n")
    with pytest.warns(UserWarning, match="assumed"):
        assert foxgrid.read(tmp_path / "table.csv").tolist() == [[1.5, 2], [3, 4]]
