"""Checkpoints, signals, kills, and a failure on one rank."""

import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, command, launch, refusal, report

SOLVE = ("solve", "gen:poisson2d:40", "--precond", "jacobi", "--checkpoint", "c")
# A grid half as wide would stagnate within a second.
ENDLESS = ("solve", "gen:poisson2d:200", "--method", "jacobi", "--rtol", 1e-30)


def faulty_command(fault, *args, wrapper=()):
    """Rank 1 of 3 meets the fault."""
    words = command(*args, "--json", ranks=3)
    at = words.index(str(BIN / "foxgrid"))
    preload = f"LD_PRELOAD={BIN / 'libfaults.so'}"
    words[at:at] = [*wrapper, "env", preload, f"FOXGRID_FAULT=1 {fault}", "FOXGRID_WATCHDOG=1.5"]
    return words


def with_fault(fault, *args):
    """A hang fails by the time limit."""
    words = ["timeout", "-k", "1", "60", *faulty_command(fault, *args)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def state_of_checkpoint():
    with contextlib.suppress(FileNotFoundError):
        return os.stat("c").st_mtime_ns
    return None


@contextlib.contextmanager
def running(*args, ranks):
    """Gives the job once it has written a checkpoint, and kills all of it at the end."""
    before = state_of_checkpoint()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command(*args, ranks=ranks), text=True, **pipes) as job:
        try:
            deadline = time.monotonic() + 60
            while state_of_checkpoint() == before:
                assert job.poll() is None, job.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.002)
            yield job
        finally:
            if job.poll() is None:
                for child in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(child), signal.SIGKILL)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    job.communicate(timeout=20 if ranks > 1 else 0)
                job.kill()


@pytest.mark.parametrize(("notice", "ranks"), [(signal.SIGUSR1, 2), (signal.SIGTERM, 1)])
def test_a_signal_stops_the_job_with_a_checkpoint(notice, ranks):
    flags = ("--checkpoint", "c", "--checkpoint-every", 500, "--resume", "-o", "x.h5")
    with running(*ENDLESS, *flags, "--json", ranks=ranks) as job:
        job.send_signal(notice)
        stopped = json.loads(job.communicate(timeout=60)[0])
    assert (job.returncode, stopped["status"]) == (75, "interrupted")
    assert not Path("x.h5").exists()
    limit = ("--max-iterations", stopped["iterations"] + 50)
    resumed = report(*ENDLESS, *flags, *limit, ranks=3, code=1)
    assert resumed["resumed_from"] == stopped["iterations"]
    assert resumed["checksum"] == report(*ENDLESS, *limit, code=1)["checksum"]


def test_a_notice_to_one_rank_during_set_up_is_kept():
    done = with_fault("setup notice", *SOLVE)
    assert (done.returncode, json.loads(done.stdout)["iterations"]) == (75, 0)
    assert report(*SOLVE, "--resume")["checksum"] == report(*SOLVE[:-2])["checksum"]


def test_fifty_kills_lose_nothing():
    """With a checkpoint after each iteration, most kills come in the middle of one."""
    solve = ("solve", "gen:elasticity3d:900x2x2", "--precond", "jacobi", "--max-iterations", 4000)
    flags = ("--checkpoint", "c", "--resume")
    chance = random.Random(1)
    for kill in range(50):
        with running(*solve, *flags, "--checkpoint-every", 1, ranks=1 + kill % 3):
            time.sleep(chance.uniform(0, 0.02))
    last = report(*solve, *flags, ranks=4, code=1)
    assert 50 <= last["resumed_from"] < 4000
    assert last["checksum"] == report(*solve, code=1)["checksum"]
    assert os.listdir() == ["c"]


def test_a_full_disk_leaves_the_last_checkpoint():
    report(*SOLVE, "--max-iterations", 5, code=1)
    good = Path("c").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) - 1, len(good) - 1))

    flags = ("--resume", "--checkpoint-every", 10)
    assert "cannot write c" in refusal(*SOLVE, *flags, code=3, preexec_fn=limit)
    assert (os.listdir(), Path("c").read_bytes()) == (["c"], good)


def test_a_damaged_or_foreign_checkpoint_is_refused_by_name():
    report(*SOLVE, "--max-iterations", 5, code=1)
    good = Path("c").read_bytes()
    np.save("b.npy", np.ones(1600))
    for flags, cause in (
        (("--rhs", "b.npy"), "the checkpoint c is of another system"),
        (("--max-iterations", 4), "past this run's limit of 4"),
        (("--rtol", 1e-6), "rtol=1e-08 atol=0, but this one has"),
        (("--method", "jacobi"), "the checkpoint c is of another run"),
    ):
        assert cause in refusal(*SOLVE, "--resume", *flags, ranks=2)
    assert "another system" in refusal("solve", "gen:poisson2d:20x80", *SOLVE[2:], "--resume")

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]

    for data, cause in (
        (b"", "c is not a checkpoint"),
        (flipped(16), "c has version 7"),
        (flipped(55), "c is damaged: it ends early"),
        (flipped(200), "c is damaged: the checksum of its header"),
        (flipped(len(good) - 9), "c is damaged: the checksum of its vectors"),
        (good[:-8], "c is damaged: it has"),
    ):
        Path("c").write_bytes(data)
        assert cause in refusal(*SOLVE, "--resume", ranks=2)
        assert Path("c").read_bytes() == data


def test_bad_checkpoint_options():
    assert "need --checkpoint" in refusal(*SOLVE[:2], "--resume")
    assert "needs a file" in refusal(*SOLVE[:-1], "")
    assert "the same file" in refusal(*SOLVE, "--rhs", "c")
    assert "does not iterate" in refusal(*SOLVE, "--method", "cholesky")
    assert "cannot write no/c" in refusal(*SOLVE[:-1], "no/c", code=3, ranks=2)


@pytest.mark.parametrize("phase", ["read", "setup", "iterate", "write"])
@pytest.mark.parametrize("kind", ["memory", "kill", "stop"])
def test_a_failure_on_one_rank_ends_the_job(phase, kind):
    report("convert", "gen:poisson2d:100", "a.mtx")
    done = with_fault(f"{phase} {kind}", "solve", "a.mtx", "--precond", "jacobi", "-o", "x.h5")
    assert not Path("x.h5").exists()
    if kind == "kill":
        assert done.returncode == 128 + signal.SIGKILL
        return
    assert done.returncode == 3
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("foxgrid: error"))
    assert "rank 1" in message
    assert {"memory": "out of memory", "stop": "has not answered"}[kind] in message


def test_the_watchdog_waits_for_a_slow_rank():
    assert with_fault("iterate slow", "solve", "gen:poisson2d:100").returncode == 0
    assert launch("devices", env=os.environ | {"FOXGRID_WATCHDOG": "soon"}).returncode == 2
