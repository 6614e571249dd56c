"""What a rank sends and holds as the job grows from 4 to 64 ranks. It is counted, never timed."""

import math

import pytest
from conftest import report

CPU = ["--device", "cpu", "--threads", 1]
COUNTS = [4, 16, 64]


@pytest.mark.parametrize("ranks", COUNTS)
def test_foxs_traffic_is_that_of_the_formula(ranks):
    n, side = 512, math.isqrt(ranks)
    factors = [f"gen:random:{n}x{n}"] * 2
    result = report("gemm", *factors, "--verify", "--layers", 1, *CPU, ranks=ranks)
    assert result["grid"] == f"{side}x{side}"
    # All but one block of a row of A's, and of a column of B's.
    formula = 2 * (side - 1) * 8 * n * n / ranks
    received = result["phases"]["compute"]["bytes_received"]
    assert formula <= received["least"] <= received["most"] <= 1.05 * formula


def test_layers_cut_the_traffic_on_64_ranks():
    n = 512
    result = report("gemm", *[f"gen:random:{n}x{n}"] * 2, "--verify", *CPU, ranks=64)
    assert (result["grid"], result["layers"], result["verified"]) == ("4x4", 4, True)
    on_one_layer = 2 * 7 * 8 * n * n / 64
    assert 1.25 * result["phases"]["compute"]["bytes_received"]["most"] <= on_one_layer


def test_a_prime_number_of_ranks_leaves_one_idle():
    n = 240
    result = report("gemm", *[f"gen:random:{n}x{n}"] * 2, "--verify", *CPU, ranks=13)
    assert (result["idle_ranks"], result["verified"]) == (1, True)
    on_one_row = 12 * 8 * n * n / 13
    assert 1.25 * result["phases"]["compute"]["bytes_received"]["most"] <= on_one_row


def test_cgs_messages_and_memory_stay_flat_at_a_fixed_share_of_rows():
    iterations, rows = 32, 32 * 32 * 48
    options = ["--precond", "jacobi", "--iterations", iterations, *CPU]
    few, *more = [
        report("solve", f"gen:poisson3d:32x32x{48 * ranks}", *options, ranks=ranks)
        for ranks in COUNTS
    ]

    def most(result, measure, phase="compute"):
        return result["phases"][phase][measure]["most"]

    # Two neighbours and two sums. The rest starts the solve and checks its result.
    assert 4 * iterations <= most(few, "messages") <= 5 * iterations
    for result in more:
        assert most(result, "messages") <= most(few, "messages") + 2
        assert most(result, "bytes_received") <= 1.05 * most(few, "bytes_received")
        assert most(result, "messages", "setup") <= most(few, "messages", "setup") + 2
        # One whole vector on any rank would add 24 MiB at 64 ranks.
        assert result["peak_memory_bytes"] <= 1.1 * few["peak_memory_bytes"]
        assert result["rows"] == rows * result["ranks"]


def test_a_scans_traffic_grows_with_the_logarithm_of_the_ranks():
    few, many = [report("scan", f"gen:iota:{1000 * p}", *CPU, ranks=p) for p in (4, 32)]
    assert many["last"] == 32000 * 32001 // 2
    for phase, growth in (("compute", math.log2(32) / math.log2(4)), ("write", 1)):
        received = [result["phases"][phase]["bytes_received"]["most"] for result in (few, many)]
        assert received[1] <= growth * received[0]
