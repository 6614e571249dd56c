"""The logic of jobs/gpu, with shell scripts in place of the programs that need a GPU."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FOXGRID_BUILD", ROOT / "build")).resolve() / "bin"
HEALTHY = {
    "foxgrid": "echo 'vendor    2 ms, 1.60 times the first'",
    "bench_cublas": "echo 'f32 reaches 99.0% of cuBLAS'",
    "bench_cub": "echo 'partition 4 1.0'",
    "bench_tuning": "",
    "device_test_real": "",
    "gpu_network_test_real": "",
    "gpu_suites_real": "",
    "nccl_alone_test_real": "",
    "vendor_cg_test_real": "",
    "mpirun": 'shift 2; exec "$@"',
    "nvidia-smi": "echo 'GPU 0: Mock'",
    "compute-sanitizer": "",
}


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def check(folder, *args, **programs):
    """The exit code, each step's outcome in order, and the report. None removes a program."""
    for name, body in (HEALTHY | programs).items():
        if body is not None:
            write_script(folder / name, body)
    env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    env.pop("CUDA_VISIBLE_DEVICES", None)
    words = [ROOT / "jobs/gpu/run-checks.sh", folder, "--quick", *args]
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, timeout=60, check=False)
    report = (folder / "gpu-report.txt").read_text()
    steps = re.findall(r"^(\w+(?: [A-Z]+)?) +\d+ s  (.*)$", report, re.MULTILINE)
    return done.returncode, {name: outcome for outcome, name in steps}, report


def failures(steps):
    return {name.split(",")[0]: outcome for name, outcome in steps.items() if outcome != "passed"}


@pytest.mark.parametrize("gpus", [1, 2])
def test_the_tests_come_before_the_timings(tmp_path, gpus):
    code, steps, _ = check(tmp_path, **{"nvidia-smi": "echo 'GPU 0: Mock'\n" * gpus})
    assert (code, failures(steps)) == (0, {})
    names = list(steps)
    first_timing = next(i for i, name in enumerate(names) if "cuSPARSE" in name)
    assert {"NCCL on one GPU", "device_test_real"} < set(names[:first_timing])
    assert not [name for name in names[first_timing:] if "suites" in name]
    assert "the variants of the solvers' kernels" in names
    assert "multigrid's set-up and solve, poisson3d:12 on cuda" in names
    assert ("CG on 2 GPUs" in names) == (gpus == 2)


def test_a_timing_whose_peer_did_not_run_fails(tmp_path):
    silent = "echo 'vendor    not timed: cuSPARSE cannot be loaded'"
    code, steps, report = check(tmp_path, foxgrid=silent, bench_cublas="", bench_cub="")
    assert code == 1
    assert list(failures(steps).values()) == ["NO PEER"] * 3
    assert "cuSPARSE cannot be loaded" in report


@pytest.mark.skipif(not (BIN / "foxgrid_on_standin").exists(), reason="there is no stand-in GPU")
def test_the_commands_own_line_counts_as_its_peer(tmp_path):
    real = f'exec "{ROOT}/tests/one-host.sh" "{BIN}/foxgrid_on_standin" "$@"'
    code, steps, _ = check(tmp_path, foxgrid=real)
    assert (code, failures(steps)) == (0, {})


def test_a_build_without_nccl_fails(tmp_path):
    code, steps, _ = check(tmp_path, nccl_alone_test_real=None)
    assert (code, failures(steps)) == (1, {"NCCL on one GPU": "FAILED"})


def test_a_test_that_hangs_leaves_time_for_the_timings(tmp_path):
    start = time.monotonic()
    code, steps, _ = check(tmp_path, "--seconds", "8", device_test_real="exec sleep 60")
    assert time.monotonic() - start < 8
    assert code == 1
    assert steps["device_test_real"] == "TIMED OUT"
    assert steps["gemm beside cuBLAS"] == "passed"


def test_a_run_that_is_killed_leaves_its_report(tmp_path):
    # The script is the parent of `timeout`, which is this program's.
    code, steps, _ = check(tmp_path, bench_cub="kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)")
    assert code == -9
    assert list(steps)[-1] == "gemm beside cuBLAS"


def test_without_a_gpu_nothing_passes(tmp_path):
    code, steps, report = check(tmp_path, foxgrid="echo 'cuda is not available' >&2; exit 3")
    assert (code, steps) == (77, {})
    assert "skipped" in report


def test_libraries_are_found_in_a_toolkit_and_among_pythons_packages(tmp_path):
    folders = [
        tmp_path / "the kit/lib64",
        *(tmp_path / f"nvidia/{p}/lib" for p in ("cu13", "nccl")),
    ]
    for folder in folders:
        folder.mkdir(parents=True)
    write_script(tmp_path / "bin/python3", f'PYTHONPATH="{tmp_path}" exec {sys.executable} "$@"')
    env = {
        "PATH": f"{tmp_path}/bin:/usr/bin:/bin",
        "CUDA_HOME": str(tmp_path / "the kit"),
        "CUDA_PATH": str(tmp_path / "the kit"),
        "LD_LIBRARY_PATH": "/first",
    }
    found = subprocess.check_output([ROOT / "jobs/gpu/library-path.sh"], env=env, text=True)
    entries = found.strip().split(":")
    assert entries[0] == "/first"
    assert [Path(entry) for entry in entries if str(tmp_path) in entry] == folders
    assert "" not in entries
