"""`devices`, `bench network`, and what the command does on each kind of machine."""

import os
import socket

import pytest
from conftest import BIN, launch, refusal, report

TESTS = ["load", "scan", "select", "partition", "ring", "solve", "gemm"]
SOLVE = ["solve", "gen:poisson2d:16"]
needs_standin = pytest.mark.skipif(
    not (BIN / "foxgrid_on_standin").exists(), reason="the stand-in GPU was not built"
)


def on_standin(ranks, **settings):
    env = os.environ | {f"FOXGRID_{name}": str(value) for name, value in settings.items()}
    return {"program": "foxgrid_on_standin", "ranks": ranks, "env": env}


def test_devices_lists_and_tests_the_cpu():
    result = report("devices", "--device", "cpu", ranks=2)
    assert [(seat["rank"], seat["gpu"]) for seat in result["devices"]] == [(0, -1), (1, -1)]
    assert socket.gethostname().startswith(result["devices"][1]["host"])
    assert result["tests"] == [{"name": name, "result": "passed"} for name in TESTS]


def test_bench_network_times_each_size():
    result = report("bench", "network", "--device", "cpu", "--count", 1000, ranks=3)
    assert [message["bytes"] for message in result["messages"]] == [8, 512, 1000]
    assert result["bytes_per_second"] == pytest.approx(
        1000 / result["messages"][2]["shift_seconds"]
    )
    assert result["verified"]
    assert "at least 2 ranks" in refusal("bench", "network")
    assert "out of memory" in refusal("bench", "network", "--count", 2**60, ranks=2, code=3)


def test_a_bad_time_limit_is_refused():
    assert "FOXGRID_TIMEOUT" in refusal("devices", env=os.environ | {"FOXGRID_TIMEOUT": "10m"})


@needs_standin
def test_devices_lists_and_tests_each_gpu():
    result = report("devices", **on_standin(3))
    assert [seat["gpu"] for seat in result["devices"]] == [0, 1, 2]
    assert result["devices"][2]["model"] == "Stand-in GPU"
    assert result["devices"][2]["memory_bytes"] == 4 << 30
    assert result["tests"] == [{"name": name, "result": "passed"} for name in TESTS]


@needs_standin
def test_devices_names_the_test_that_failed():
    result = report("devices", code=1, **on_standin(1, STANDIN_MEMORY=300_000))
    assert "the test of load failed: out of memory" in result["message"]


@needs_standin
@pytest.mark.parametrize(
    ("machine", "cause"),
    [({"STANDIN_GPUS": 1}, "ranks share a GPU"), ({"STANDIN_NO_NCCL": 1}, "NCCL")],
)
def test_the_fall_back_to_mpi_is_told(machine, cause):
    done = launch(*SOLVE, **on_standin(2, **machine))
    assert done.returncode == 0
    assert f"using MPI through pinned memory, as {cause}" in done.stdout
    assert "cuda (sm_80) over mpi" in done.stdout
    assert cause in refusal(*SOLVE, "--transport", "nccl", code=3, **on_standin(2, **machine))


@needs_standin
def test_a_machine_without_a_gpu_says_so_only_when_asked():
    machine = on_standin(1, STANDIN_GPUS=0)
    assert "GPU" not in launch(*SOLVE, **machine).stdout
    assert "no GPU" in report(*SOLVE, **machine)["device_note"]
    assert "no GPU" in launch("devices", **machine).stdout
    assert "no GPU" in refusal(*SOLVE, "--device", "cuda", code=3, **machine)
