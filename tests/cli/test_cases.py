"""The inputs of ../shared/cases, which are of kinds that have broken other solvers."""

import json
import re

import numpy as np
import pytest
from conftest import RANKS, SHARED, launch, manifest, read

# What the message must name, by the start of the case's name.
CAUSES = {
    "false_convergence": r"residual is \d\.\d+e-0[1-8], above 1\.00e-08",
    "f32_rtol_out_of_reach": r"residual is \d\.\d+e-0\d, above 1\.00e-12",
    "iteration_limit": r"limit of 3 iterations.*residual is \d",
    "indefinite": r"not positive definite",
    "nonsymmetric_cg": r"not symmetric.*A\(\d+,\d+\) = ",
    "one_triangle": r"not symmetric.*--symmetric",
    "missing_diagonal": r"zero or missing diagonal in row 4\b",
    "zero_diagonal": r"zero or missing diagonal in row 4\b",
    "singular_inconsistent": r"no convergence.*residual is \d",
    "nan_in_matrix": r"the matrix.*NaN at row 13\b",
    "nan_in_rhs": r"right-hand side.*NaN at row 25\b",
    "inf_in_rhs": r"right-hand side.*Inf at row 25\b",
    "rhs_wrong_length": r"size mismatch.*25 rows.*24 values",
    "jacobi_diverges": r"Jacobi iteration diverges.*--method cg",
    "fault_on_last_rank": r"zero or missing diagonal in row 1000\b",
    "index_wraps": r"line 3: row index 4294967297 is beyond the 3 rows",
    "gemm_inner_mismatch": r"size mismatch: A has 5 columns, B has 3 rows",
    "gemm_c_wrong_shape": r"size mismatch: C is 7 x 5, the product 7 x 3",
    "omega": r"omega must lie strictly between 0 and 2",
    "flags_wrong_length": r"size mismatch: 1025 values, 37 flags",
}


def is_array_case(row):
    return re.match("scan|select|partition", row["args"])


@pytest.mark.parametrize("row", manifest("cases", "name", lambda row: not is_array_case(row)))
def test_case(row, tmp_path):
    args = row["args"].split()
    output = tmp_path / "result.mtx"
    checksums = set()
    for ranks in RANKS:
        done = launch(*args, "--json", "-o", output, ranks=ranks, cwd=SHARED / "cases")
        assert done.returncode == int(row["exit"]), done.stderr
        result = json.loads(done.stdout)
        assert result["status"] in row["status"].split("|")
        checksums.add(result.get("checksum"))
        if done.returncode != 0:
            (cause,) = (c for name, c in CAUSES.items() if row["name"].startswith(name))
            assert re.search(cause, result["message"])
            continue
        expected = read(SHARED / "cases" / row["expect"])
        found = read(output)
        output.unlink()
        assert found.shape == expected.shape
        tolerance = 0 if args[0] != "solve" else 1e-3 if "f32" in args else 1e-6
        assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()
        if row["name"].startswith("exact_guess"):
            assert result["iterations"] == 0
    assert len(checksums) == 1


@pytest.mark.parametrize("row", manifest("cases", "name", is_array_case))
def test_array_case(row, tmp_path):
    output = tmp_path / "result.txt"
    outcomes = set()
    for ranks in RANKS[::2]:
        args = (*row["args"].split(), "--json", "-o", output)
        done = launch(*args, ranks=ranks, cwd=SHARED / "cases")
        assert done.returncode == int(row["exit"]), done.stderr
        result = json.loads(done.stdout)
        assert result["status"] == row["status"]
        if done.returncode != 0:
            assert re.search(CAUSES[row["name"]], result["message"])
            assert not output.exists()
            continue
        text = output.read_text()
        output.unlink()
        outcomes.add((text, result["checksum"]))
        found = [float(word) for word in text.split()]
        expected = [float(word) for word in (SHARED / "cases" / row["expect"]).read_text().split()]
        tolerance = 1e-12 if row["name"] == "scan_order_sensitive" else 0
        assert found == pytest.approx(expected, rel=tolerance, abs=0)
    assert len(outcomes) <= 1
