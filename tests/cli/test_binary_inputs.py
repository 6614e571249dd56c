"""Harwell-Boeing, PETSc, NumPy, HDF5 and MATLAB files. A test reads many in one launch."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from binary_files import (
    anndata,
    cards,
    compressed_columns,
    harwell_boeing,
    hdf5,
    petsc,
    read_all,
    rua,
    saved,
)
from conftest import load, refusal, report
from scipy.sparse import coo_matrix, csc_matrix, csr_matrix, save_npz

DENSE = np.array([[4, 0, -1.5, 0], [0, 0, 0, 0], [0.1, 7, 0, 1e-3]])
A = csr_matrix(DENSE)
SQUARE = csr_matrix([[2.0, -1, 0], [-3, 5, 0], [0, 0.25, 1]])
B = np.array([1.0, -2, 3.5])
X0 = np.array([0.5, 0.25, 8])


def differs(found, expected):
    if isinstance(expected, str):
        return expected not in found
    if not scipy.sparse.issparse(expected):
        expected = csr_matrix(np.reshape(expected, (len(expected), -1)).astype(float))
    return found.shape != expected.shape or (found != expected).nnz > 0


def check(cases):
    """Each is a file's bytes and what they hold: a matrix, its parts, or words of the error.

    A name may end in :/path. The errors must name the file, and be the same on 1 and 3 ranks.
    """
    for name, (data, _) in cases.items():
        Path(name.partition(":")[0]).write_bytes(data)
    errors = []
    for ranks in (1, 3):
        results = read_all(cases, ranks)
        wrong = {}
        for name, (_, expected) in cases.items():
            if not isinstance(expected, dict):
                expected = {"error" if isinstance(expected, str) else "matrix": expected}
            found = results[name]
            if (
                found.keys() != expected.keys()
                or any(differs(found[part], expected[part]) for part in found)
                or name.partition(":")[0] not in found.get("error", name)
            ):
                wrong[name] = found
        assert not wrong, "\n".join(f"{name}: {found}" for name, found in wrong.items())
        errors.append([found.get("error") for found in results.values()])
    assert errors[0] == errors[1]


def changed(array, index, value):
    array = np.array(array)
    array[index] = value
    return array


def matlab_73(matrix):
    matrix = csc_matrix(matrix)
    arrays = {"jc": matrix.indptr.astype("u8"), "ir": matrix.indices.astype("u8")}
    return arrays | {"data": matrix.data, "@MATLAB_sparse": np.uint64(matrix.shape[0])}


def npz(matrix, **changes):
    arrays = {name: getattr(matrix, name) for name in ("format", "shape", "data")}
    arrays |= {"indptr": matrix.indptr, "indices": matrix.indices}
    return saved(np.savez, **arrays | changes)


def mat(variables, **options):
    return saved(scipy.io.savemat, variables, **options)


def sparse_files(matrix):
    return {
        "hb": rua(matrix),
        "petsc": petsc(matrix),
        "csr.npz": saved(save_npz, matrix, compressed=False),
        "coo.npz": saved(save_npz, matrix.tocoo()),
        "csc.h5": hdf5({"/A": anndata(matrix.tocsc())}, compression="gzip", compression_opts=1),
        "mat": mat({"A": matrix}),
    }


def column_of(form, *fields):
    """A Harwell-Boeing column whose values are one line."""
    count = len(fields)
    arrays = [[f"{1:2}{count + 1:2}"], cards(range(1, count + 1), 9, "%1d"), ["".join(fields)]]
    return harwell_boeing("RRA", (count, 1, count), ["(2I2)", "(9I1)", form], arrays)


def test_fortran_fields():
    cases = [
        (column_of("(3D8.1)", "-1.5D+02", "-2.5-100", "+3.5+101"), [-150, -2.5e-100, 3.5e101]),
        (column_of("(3F6.2)", "   125", "  1.25", " -12E1"), [1.25, 1.25, -1.2]),
        (column_of("(1P,3E9.2)", "     12.5", " 1.25E+01", "      125"), [1.25, 12.5, 0.125]),
        (column_of("(-1p2g9.2)", "     12.5", " 1.25e 01"), [125, 12.5]),
        (column_of("(2(1X,ES8.1E3))", " 1.0E+001", " 2.0E-001"), [10, 0.2]),
        (column_of("(2X,2(1PD7.1))", "  1.0D+01", "2.0Q+01"), [10, 20]),
        (column_of("(3I3)", "  1", "-20", "300"), [1, -20, 300]),
        (column_of("(2F4.1)", " 1.0", " 2.0".ljust(68) + "CARD0007"), [1, 2]),
        (column_of("(2F4.1)", " 1.0", " 2.0 3.0"), "line 7: the line has more than its 2 fields"),
        (column_of("(3F4.1)", " 1.0", "    ", " 3.0"), "line 7: a number is missing"),
        (column_of("(2F4.1)", " 1.0", "****"), "line 7: '****' is not a number"),
        (column_of("(2F4.1)", " 1.0", " 2,5"), "line 7: '2,5' is not a number"),
        (column_of("(1E9.1)", " 1.0E+999"), "line 7: '1.0E+999' is not a number"),
        (column_of("(1A4)", " 1.0"), "line 4: '(1A4)' is not one repeated Fortran field"),
        (column_of("(I2,F4.1)", " 1.0"), "line 4"),
    ]
    check({f"case{number}": case for number, case in enumerate(cases)})


def test_harwell_boeing():
    lower = scipy.sparse.tril(SQUARE, -1)
    sides = np.column_stack([B, 2 * B])
    vectors = [line for v in (sides, -sides, sides) for line in cards(v.T.flat, 3, "%25.17E")]
    sparse_sides = [line for lines in compressed_columns(sides) for line in lines]
    pattern = harwell_boeing("pua", (3, 4, 5), ["(10I8)"] * 2, compressed_columns(A)[:2])
    scipy.io.hb_write("scipy", SQUARE.tocsc())
    clean = rua(A)
    lines = clean.splitlines(keepends=True)
    check(
        {
            "scipy": (Path("scipy").read_bytes(), SQUARE),
            "symmetric": (rua(lower, "RSA"), lower + lower.T),
            "skew": (rua(lower, "rza"), lower - lower.T),
            "pattern": (pattern, DENSE != 0),
            "crlf": (clean.replace(b"\n", b"\r\n"), A),
            "cr": (clean.replace(b"\n", b"\r"), A),
            "blank_lines": (clean.replace(b"\n", b"\n \n"), A),
            "utf16": (clean.decode().encode("utf-16"), A),
            "no_final_newline": (clean[:-1], A),
            "full": (
                rua(A, rhs="FGX 2 0", more=vectors),
                {"matrix": A, "rhs": sides, "guess": -sides},
            ),
            "sparse": (rua(A, rhs="M 2 6", more=sparse_sides), {"matrix": A, "rhs": sides}),
            "both_triangles": (rua(SQUARE, "RSA"), "both triangles"),
            "complex": (rua(A, "CUA"), "line 3: complex"),
            "elemental": (rua(A, "RSE"), "line 3: the matrix is unassembled"),
            "repeated_line": (b"".join(lines[:7] + lines[6:]), "more than the 4"),
            "zero_based": (
                b"".join([*lines[:5], b"0 2 2 0 2\n", *lines[6:]]),
                "line 6: row index 0, but indices start at 1",
            ),
            "huge": (
                clean.replace(b"             5", b" 1000000000000"),
                "ends early: its 1000000000000 row indices",
            ),
        }
    )


def test_petsc():
    floats = A.astype("f4")
    waves = csr_matrix(np.exp(1j * np.linspace(0.1, 1.4, 36)).reshape(6, 6))
    # Its vector is as long as its values, so the two also fill the file as one matrix of doubles.
    five = csr_matrix(np.array([[1, 2, 0], [0, 3, 4], [0, 0, 5]], "f4"))
    index_set = struct.pack(">4i", 1211218, 2, 0, 1)
    single = {"notes": "single precision"}
    check(
        {
            "wide": (petsc(A, B, integer=">i8"), {"matrix": A, "rhs": B, "second": B}),
            "two_dense": (petsc(DENSE, DENSE.T), {"matrix": A, "second": A.T}),
            "vector": (petsc(B), B),
            "labelled": (petsc(A) + index_set, A),
            "no_entries": (petsc(csr_matrix((3, 2))), csr_matrix((3, 2))),
            "floats": (petsc(floats, scalar=">f4"), {"matrix": floats} | single),
            "float_system": (
                petsc(five, B, scalar=">f4"),
                {"matrix": five, "rhs": B, "second": B} | single,
            ),
            "complex": (petsc(A, scalar=">c16"), "complex"),
            "complex_system": (petsc(A, B, scalar=">c16"), "complex"),
            "complex_floats": (petsc(waves, scalar=">c8"), "complex"),
            "garbage_after": (petsc(A) + b"some more bytes", "byte 88: what follows is no PETSc"),
            "huge": (struct.pack(">4q", 1211216, 9, 9, 10**12), "ends early"),
            "negative": (struct.pack(">4i", 1211216, -9, 9, 0), "impossible"),
            "lengths": (
                struct.pack(">7id", 1211216, 2, 2, 1, 1, 1, 0, 1),
                "row lengths account for 2 entries, but there are 1",
            ),
            "column": (
                struct.pack(">6id", 1211216, 1, 2, 1, 1, 2, 1),
                "byte 20: column index 2 is beyond the 2 columns",
            ),
        }
    )


def test_numpy():
    # Any other order of these sums gives other bits.
    repeats = coo_matrix(([1e16, 1, -1e16, 1], ([0] * 4, [0] * 4)))
    deflated = saved(save_npz, A)
    check(
        {
            "bool": (saved(np.save, DENSE != 0), DENSE != 0),
            "scalar": (saved(np.save, 2.5), [2.5]),
            "columns": (saved(np.save, np.asfortranarray(DENSE, ">f8")), A),
            "repeats": (saved(save_npz, repeats), [1]),
            "named": (
                saved(np.savez, K=DENSE, b=B, x0=X0[None], title="words"),
                {"matrix": A, "rhs": B, "guess": X0},
            ),
            "chosen:/M": (saved(np.savez_compressed, K=DENSE, M=DENSE.T), A.T),
            "several": (saved(np.savez, K=DENSE, M=DENSE), "(/K, /M); name one"),
            "cube": (saved(np.save, np.ones((2, 2, 2))), "3 dimensions"),
            "complex": (saved(np.save, DENSE * 1j), "complex"),
            "complex.npz": (saved(save_npz, A * 1j), "complex"),
            "two_saves": (saved(np.save, DENSE) * 2, "more follows"),
            "part:/A": (saved(np.save, DENSE), "no named parts"),
            "huge": (
                saved(np.save, DENSE).replace(b"(3, 4), }" + b" " * 10, b"(999999, 999999), }"),
                "ends early",
            ),
            "dia": (saved(save_npz, A.todia()), "'dia'"),
            "damaged": (deflated[:100] + b"\xff" + deflated[101:], "damaged"),
            "first": (npz(A, indptr=[1, 2, 2, 5]), "indptr[0]: row pointer 1 is the first"),
            "falling": (npz(A, indptr=[0, 3, 2, 5]), "indptr[2]: row pointer 2 decreases from 3"),
            "beyond": (npz(A, indptr=[0, 2, 2, 2**62]), "beyond the 5 entries"),
            "short": (npz(A, indptr=[0, 2, 2, 4]), "account for 4 entries, but there are 5"),
            "few": (npz(A, indptr=[0, 2, 5]), "3 pointers, but its 3 rows need 4"),
            "negative": (npz(A, indices=changed(A.indices, 3, -1)), "indices[3]: column index -1"),
            "reals": (npz(A, indices=A.indices * 1.0), "must be integers"),
            "values": (npz(A, data=A.data[1:]), "4 values for 5 entries"),
            "sides": (npz(A, shape=[3, 2**62]), "impossible size"),
        }
    )


def test_hdf5():
    bare = {"@encoding-type": None, "@shape": None}
    h5sparse = bare | {"@h5sparse_format": np.string_("csc"), "@h5sparse_shape": A.shape}
    groups = hdf5({"/one/K": anndata(A), "/one/b": B, "/two/K": DENSE.T})
    annotated = {"/X": anndata(A), "/obs/age": B, "/": {"@encoding-type": "anndata"}}
    problem = {
        "/Problem/A": matlab_73(A),
        "/Problem/b": {"": B[None], "@MATLAB_class": "double"},
        "/Problem/aux/coord": {"": DENSE.T, "@MATLAB_class": "double"},
        "/Problem/name": {"": np.ones((5, 1), "u2"), "@MATLAB_class": "char"},
        "/#refs#/A": DENSE,
    }
    check(
        {
            "h5sparse": (hdf5({"/m": anndata(A.tocsc(), **h5sparse)}), A),
            "coo": (hdf5({"/m": anndata(A.tocoo())}), A),
            "root": (hdf5({"/": anndata(A)}), A),
            "unsaid": (
                hdf5({"/m": anndata(A.tocsc(), **bare, shape=A.shape)}),
                {"matrix": A, "notes": "read as CSC"},
            ),
            "annotated": (hdf5(annotated), A),
            "product": (
                hdf5({"/A": DENSE, "/B": DENSE.T}),
                {"matrix": A, "second": A.T, "notes": "/A was read"},
            ),
            "problem": (hdf5(problem, matlab=True), {"matrix": A, "rhs": B, "coordinates": A}),
            "groups:/one": (groups, {"matrix": A, "rhs": B}),
            "groups:/one/b": (groups, B),
            "groups:two/K": (groups, A.T),
            "groups": (groups, "(/one/K, /one/b, /two/K); name one"),
            "groups:/three": (groups, "there is no matrix groups:/three; the file holds /one/K"),
            "words": (hdf5({"/title": "words"}), "no matrix"),
            "complex": (hdf5({"/m": anndata(A * 1j)}), "complex"),
            "no_shape": (hdf5({"/m": anndata(A, **{"@shape": None})}), "'shape'"),
            "no_data": (hdf5({"/m": anndata(A, data=None)}), "there is no no_data:/m/data"),
            "unwritten": (hdf5({"/m": None}, shape=(10**6, 10**6), dtype="f8"), "only 0 bytes"),
        }
    )


def test_matlab():
    problem = {"Problem": {"name": "words", "A": A, "b": B, "id": 7}}
    parts = {"matrix": A, "rhs": B, "notes": "/Problem/A was read"}
    packed = mat({"A": DENSE}, do_compression=True)
    sides = struct.pack("<4i", 5, 8, 3, 4)
    check(
        {
            "problem": (mat(problem), parts),
            "packed_problem": (mat(problem, do_compression=True), parts),
            "integers": (mat({"m": np.int16([[1, -2], [3, 4]]), "none": []}), [[1, -2], [3, 4]]),
            "logical": (mat({"m": A != 0}), DENSE != 0),
            "zeros": (mat({"m": csr_matrix((3, 2))}), csr_matrix((3, 2))),
            "chosen:M": (mat({"K": A, "M": DENSE.T}), A.T),
            "several": (mat({"K": A, "M": A}), "(/K, /M); name one"),
            "complex": (mat({"A": A * 1j}), "complex"),
            "checksum": (packed[:-1] + bytes([packed[-1] ^ 1]), "damaged"),
            "huge": (
                mat({"A": DENSE}).replace(sides, struct.pack("<4i", 5, 8, 10**6, 10**6)),
                "do not fill its sides",
            ),
            "too_few_values": (
                mat({"A": DENSE}).replace(sides, struct.pack("<4i", 5, 8, 3, 5)),
                "damaged",
            ),
        }
    )


def test_a_file_cut_anywhere_is_refused():
    files = sparse_files(A) | {"npy": saved(np.save, DENSE)}
    files["hb"] = files["hb"][:-1]
    files["packed.mat"] = mat({"A": A}, do_compression=True)
    # The first bytes alone have no format, and the comment of a ZIP file is optional.
    starts = {"hb": 160, "mat": 128, "packed.mat": 128}
    check(
        {
            f"{length}.{kind}": (data[:length], "")
            for kind, data in files.items()
            for length in range(starts.get(kind, 8), len(data), 1 + len(data) // 100)
        }
    )


def test_gzip():
    check({f"{kind}.gz": (gzip.compress(data), A) for kind, data in sparse_files(A).items()})


def test_many_pieces():
    """More than one round on 3 ranks, with a row longer than a piece and a long gap."""
    random = np.random.default_rng(5)
    side, count = 150_000, 260_000
    rows = np.concatenate([random.integers(0, side // 3, count), np.full(side, side - 2)])
    cols = np.concatenate([random.integers(0, side, count), np.arange(side)])
    matrix = csr_matrix((random.integers(1, 99, len(rows)) / 8, (rows, cols)), (side, side))
    dense = random.integers(1, 99, (701, 599), "i1")
    # A rank that took both faults in one piece would find the later one first.
    faults = matrix.tocoo()
    faults.col[100_000], faults.row[140_000] = -1, -1
    check(
        {kind: (data, matrix) for kind, data in sparse_files(matrix).items()}
        | {
            "dense.npy": (saved(np.save, np.asfortranarray(dense)), dense),
            "dense.h5": (hdf5({"/m": dense}, chunks=(64, 64)), dense),
            "faults": (hdf5({"/m": anndata(faults)}), "col[100000]"),
        }
    )


def test_rows_that_each_rank_reads_for_itself():
    """They may be unsorted and have repeats, and a fault on the last rank has its usual message."""
    n = 400
    columns = np.arange(n)[:, None] + [1, 0, 1]
    rows = csr_matrix((np.arange(3.0 * n), columns.ravel() % n, 3 * np.arange(n + 1)), (n, n))
    beyond = rows.copy()
    beyond.indices[-2] = n
    check(
        {
            "rows.npz": (saved(save_npz, rows), csr_matrix(rows.toarray())),
            "beyond.npz": (saved(save_npz, beyond), "column index 400 is beyond the 400 columns"),
        }
    )
    load_with_nan = np.ones(n)
    load_with_nan[-1] = np.nan
    np.save("b.npy", load_with_nan)
    solve = ("solve", "gen:poisson2d:20", "--rhs", "b.npy")
    assert "NaN at row 400, column 1" in refusal(*solve, ranks=3)
    rows.data[-1] = np.inf
    save_npz("inf.npz", rows)
    assert "Inf at row 400, column 1" in refusal("solve", "inf.npz", ranks=3)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_piped_system_is_solved(ranks, monkeypatch):
    spool = Path("spool").resolve()
    spool.mkdir()
    monkeypatch.setenv("TMPDIR", str(spool))
    matrix = SQUARE @ SQUARE.T
    Path("system").write_bytes(hdf5({"/A": anndata(matrix), "/b": matrix @ X0}))
    with open("system", "rb") as file:
        report("solve", "-", "-o", "x.h5", "--rtol", 1e-14, ranks=ranks, input=None, stdin=file)
    np.testing.assert_allclose(load("x.h5:/x"), X0, rtol=1e-11)
    assert not list(spool.glob("foxgrid*"))
