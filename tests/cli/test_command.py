"""Usage, the summary, JSON and progress."""

import os
import pty
import re
import shlex
import subprocess

import numpy as np
import pytest
from conftest import command, launch, read, refusal, report, write

SOLVE = ("solve", "gen:poisson2d:3", "--precond", "jacobi")
GEMM = ("gemm", "gen:iota:2", "gen:iota:3", "--transpose-b")
COMMON_KEYS = {"status", "version", "ranks", "threads", "device", "transport", "peak_memory_bytes"}


def test_json_has_the_contracts_keys():
    solve, gemm = report(*SOLVE, ranks=2), report(*GEMM, "--grid", "3x1", ranks=3)
    for result in (solve, gemm, report("solve", code=2)):
        assert set(result) >= COMMON_KEYS
        assert set(result["seconds"]) == {"read", "setup", "compute", "write", "total"}
    assert [solve[key] for key in ("rows", "nonzeros", "method", "precond")] == [
        9,
        33,
        "cg",
        "jacobi",
    ]
    assert [gemm[key] for key in ("m", "n", "k", "grid", "ranks")] == [2, 3, 1, "3x1", 3]
    assert "message" not in solve
    assert gemm["gflops"] > 0
    assert gemm["traffic"]["bytes"] > 0


def test_the_summary_is_printed_once():
    text = launch(*SOLVE, "-o", "x.h5", ranks=3).stdout
    for part in (
        "b = A*1",
        "converged after 3 iterations",
        "true relative residual",
        "x.h5",
        "3 ranks",
    ):
        assert text.count(part) == 1


def test_quiet_prints_only_a_small_result():
    assert launch(*GEMM, "--quiet", ranks=2).stdout == "1  2  3\n2  4  6\n"
    done = launch("solve", "gen:poisson2d:20", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_dense_file_with_a_row_as_its_right_hand_side():
    a = np.random.default_rng(2).normal(size=(120, 120))
    a = a @ a.T + 120 * np.eye(120)
    args = (
        "solve",
        write("a.mtx", a),
        "--rhs",
        write("b.mtx", [a @ np.arange(120)]),
        "-o",
        "x.mtx",
    )
    for flags in (["--grid", "2x2"], ["--layout", "sparse"]):
        report(*args, *flags, ranks=4)
        assert np.allclose(read("x.mtx").ravel(), np.arange(120), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((*SOLVE, "--rtol", "fast"), "--rtol needs a finite number"),
        ((*SOLVE, "--rtol", "nan"), "--rtol needs a finite number"),
        ((*SOLVE, "--rtol=-1"), "--rtol must be at least 0"),
        ((*SOLVE, "--max-iterations", "9" * 30), "needs a whole number"),
        ((*SOLVE, "--iterations", 1, "--max-iterations", 1), "not both"),
        ((*SOLVE, "--method", "magic"), "the choices are cg|pipelined-cg|jacobi"),
        ((*SOLVE, "--threads", 0), "at least 1"),
        ((*SOLVE, "--guess", "gen:random:9x2"), "the guess has 2 columns"),
        ((*SOLVE, "-o", "a.mtx", "--history", "./a.mtx"), "same file"),
        ((*SOLVE, "-o", "a.h5:/x", "--history", "a.h5"), "same file"),
        (("solve", "a.mtx", "--history", "a.mtx"), "same file"),
        ((*GEMM, "--symmetric"), "cannot be mirrored"),
        ((*SOLVE, "-o", "-"), "standard output"),
        ((*SOLVE, "--frobnicate"), "--frobnicate"),
        (("solve", "gen:random:3x4"), "must be square"),
        (("solve", "-", "--rhs", "-"), "standard input"),
        ((*GEMM, "--grid", "2x3"), "--grid 2x3 needs 6 ranks, but this job has 2"),
        ((*GEMM, "--grid", "2"), "as in 2x3"),
        ((*GEMM, "--grid", "1x2", "--layers", 2), "needs 4 ranks, but this job has 2"),
        ((*GEMM, "--layers", 0), "auto or a positive number"),
        ((*GEMM, "--layers", 2, "--same-bits"), "2 layers would split it"),
        ((*GEMM, "--beta", 1), "--beta needs --c"),
        ((*GEMM, "--c", "gen:random:2x3"), "--c needs --beta"),
        (("gemm", "gen:iota:2"), "two inputs"),
    ],
)
def test_bad_usage(args, cause):
    assert cause in refusal(*args, ranks=2)


def test_the_grid_is_that_of_one_layer():
    factors = ["gen:random:40x40:1", "gen:random:40x40:2"]
    result = report("gemm", *factors, "--grid", "1x2", "--layers", 2, "--verify", ranks=4)
    assert [result[key] for key in ("grid", "layers", "verified")] == ["1x2", 2, True]


def test_same_bits_give_one_checksum():
    product = ("gemm", "gen:random:70x300:1", "gen:random:300x50:2", "--same-bits")
    alone = report(*product, "--simd", "portable")["checksum"]
    assert report(*product, "--threads", 2, "--grid", "3x1", ranks=3)["checksum"] == alone
    assert report(*product, ranks=4)["checksum"] == alone
    assert report(*product, "--alpha", 2)["checksum"] != alone


def test_advice_fits_the_matrix():
    result = report("solve", "gen:random:5x5", "--method", "jacobi", code=1)
    assert result["message"].endswith("; use --method auto")
    result = report(*SOLVE, "--precision", "f32", "--max-iterations", 1, code=1)
    assert "--precision f64" in result["message"]


def test_a_product_of_nans_is_not_called_verified():
    write("a.mtx", [[1, np.nan], [0, 1]])
    assert report("gemm", "a.mtx", "a.mtx", "--verify", ranks=4)["verified"] is False


def test_a_missing_device_is_the_machines_fault():
    assert "cuda" in refusal(*SOLVE, "--device", "cuda", code=3, ranks=2)
    assert "nccl" in refusal(*SOLVE, "--transport", "nccl", code=3)


def test_the_examples_in_the_help_run():
    done = launch("--help", ranks=2)
    assert done.stdout.count("Examples:") == 1
    for name in ("K.mtx", "A.mtx", "B.mtx", "C.mtx"):
        write(name, [[2.0, 1], [1, 2]])
    write("f.mtx", [1.0, 2])
    np.save("A.npy", np.eye(2))
    for name in ("counts.txt", "mask.txt"):
        np.savetxt(name, [3, 0, 1], "%d")
    examples = re.findall(r"^  (?:mpirun -n (\d) )?foxgrid (.*)$", done.stdout, re.MULTILINE)
    assert len(examples) >= 4
    for ranks, args in examples:
        assert launch(*shlex.split(args), ranks=int(ranks or 1)).returncode == 0, args


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("channel", "start"), [(os.pipe, "foxgrid: "), (pty.openpty, r"\r\[ +\] ")]
)
def test_a_long_run_shows_progress(channel, start, ranks):
    reader, writer = channel()
    endless = ("solve", "gen:poisson2d:50", "--iterations", 10**10)
    words = ["timeout", "60", *command(*endless, ranks=ranks)]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=writer) as process:
        os.close(writer)
        text = os.read(reader, 1000).decode()
        process.terminate()
    os.close(reader)
    assert re.match(start + r"0% iteration \d+, residual \S+, about .* left", text)


def test_a_failure_that_cannot_be_shared_ends_the_job():
    done = launch(ranks=3, program="lone_failure")
    assert done.returncode == 3
    assert done.stderr.count("handler: rank 1: the monitor broke") == 1
