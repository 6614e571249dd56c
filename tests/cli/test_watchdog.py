"""Which ranks the watchdog gives up on, and which it waits for."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from test_slurm import until
from test_survival import ENDLESS, faulty_command, running, with_fault

SMALL = ("solve", "gen:poisson2d:10")
CHECKPOINTING = (*ENDLESS, "--max-iterations", 10**9, "--checkpoint", "c", "--checkpoint-every", 50)


def ranks_of(job):
    return [
        int(pid) for pid in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    ]


def udp_addresses_of(pid):
    """As the kernel lists them, in hexadecimal."""
    own = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a checkpoint that has been closed since
            own.add(os.readlink(path))
    rows = (line.split() for line in Path(f"/proc/{pid}/net/udp").read_text().splitlines()[1:])
    return [row[1].split(":") for row in rows if f"socket:[{row[9]}]" in own]


@pytest.mark.parametrize(
    ("phase", "message"),
    [
        ("launch", "has waited 5 s for the job to start"),
        ("started", "has waited 5 s for the job to start"),
        ("exit", "has not answered for 1.5 s"),
    ],
)
def test_a_rank_that_stops_while_mpi_starts_or_ends_ends_the_job(phase, message):
    done = with_fault(f"{phase} stop", *SMALL)
    assert done.returncode == 3
    assert message in done.stderr


def test_ranks_that_wait_in_mpi_finalize_for_a_stopped_one_end_by_themselves():
    """mpirun may hang or crash if it ends such a job, so a shell keeps each exit code from it."""
    keeps_code = '"$@" 2>>errors; echo $? >>codes; exec sleep 100'
    words = faulty_command("finalize stop", *SMALL, wrapper=("sh", "-c", keeps_code, "sh"))
    codes = Path("codes")
    codes.touch()
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        try:
            until(lambda: codes.read_text().count("\n") >= 2)
            assert codes.read_text().split() == ["3", "3"]
        finally:
            shells = ranks_of(job)
            job.kill()
            for shell in shells:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell, signal.SIGKILL)
    [message] = re.findall("foxgrid: error: .*", Path("errors").read_text())
    assert re.search(r"rank 1 on \S+ has not answered for 1\.5 s", message)


def test_a_rank_that_is_slow_to_end_is_waited_for():
    done = with_fault("finalize slow", *SMALL)
    assert done.returncode == 0
    assert "watchdog" not in done.stderr


def test_a_job_that_is_suspended_as_a_whole_goes_on(monkeypatch):
    monkeypatch.setenv("FOXGRID_WATCHDOG", "1.5")
    with running(*CHECKPOINTING, ranks=2) as job:
        for sent, seconds in ((signal.SIGSTOP, 2.5), (signal.SIGCONT, 0.5)):
            for rank in ranks_of(job):
                os.kill(rank, sent)
            time.sleep(seconds)
        job.send_signal(signal.SIGUSR1)
        assert job.wait(timeout=60) == 75


def test_heartbeats_stay_on_loopback_and_need_the_token(monkeypatch):
    monkeypatch.setenv("FOXGRID_WATCHDOG", "1.5")
    with running(*CHECKPOINTING, ranks=2) as job, socket.socket(type=socket.SOCK_DGRAM) as stray:
        ports = []
        for rank in ranks_of(job):
            [(address, port)] = udp_addresses_of(rank)
            assert address == "0100007F"
            ports.append(int(port, 16))
        os.kill(ranks_of(job)[1], signal.SIGSTOP)
        # Another job's messages, of every kind, may reach a port that it once had.
        for _ in range(300):
            for port in ports:
                for kind in range(4):
                    stray.sendto(bytes(16) + kind.to_bytes(4, "little"), ("127.0.0.1", port))
            try:
                job.wait(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                pass
        assert job.returncode == 3
        assert "has not answered" in job.stderr.read()
