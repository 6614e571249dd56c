"""Runs the command under strace, to see its system calls or to strike at one of them."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BIN, command


def can_trace():
    probe = ["strace", "-o", os.devnull, "true"]
    return shutil.which("strace") and subprocess.run(probe, check=False).returncode == 0


needs_strace = pytest.mark.skipif(not can_trace(), reason="strace is absent, or may not trace")


def traced(options, *args, ranks=1):
    """With -D each rank stays the child of whoever started it."""
    words = command(*args, ranks=ranks)
    at = words.index(str(BIN / "foxgrid"))
    return [*words[:at], "strace", "-D", "-qq", *options, *words[at:]]


def signalled_at(call, number, *args, ranks=1):
    """A rank gets the signal when it has made this call for the first time."""
    strike = f"inject={call}:signal={int(number)}:when=1"
    return traced(["-o", os.devnull, "-e", f"trace={call}", "-e", strike], *args, ranks=ranks)


def hidden_files():
    return sorted(path.name for path in Path().glob(".*"))


def wait_until(condition, job):
    deadline = time.monotonic() + 60
    while not condition():
        assert job.poll() is None, job.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def started(words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(words, text=True, **(pipes | options)) as job:
        try:
            yield job
        finally:
            job.terminate()
            job.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(timeout=10)
            job.kill()


@contextlib.contextmanager
def paused_at(call, *args):
    """Gives a job of one rank that stands still after its first such call, until resume()."""
    log = Path("pause.log")
    strike = ["-o", str(log), "-e", f"trace={call}", "-e", f"inject={call}:signal=STOP:when=1"]
    with started(traced(strike, *args)) as job:
        wait_until(lambda: log.exists() and "stopped by SIGSTOP" in log.read_text(), job)
        log.unlink()
        yield job


def resume(job):
    """Returns the job's exit code and its messages."""
    job.send_signal(signal.SIGCONT)
    messages = job.communicate(timeout=60)[1]
    return job.returncode, messages
