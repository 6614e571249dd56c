"""Several jobs or nodes on one file, and jobs that are ended while they write."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import BIN, command, launch, load, refusal, report
from tracing import (
    hidden_files,
    needs_strace,
    paused_at,
    resume,
    signalled_at,
    started,
    traced,
    wait_until,
)

pytestmark = needs_strace

SOLVE = ("solve", "gen:poisson2d:12")
# A grid half as wide would stagnate within a second.
ENDLESS = ("solve", "gen:poisson2d:200", "--method", "jacobi", "--rtol", 1e-30)


def add_sums(count, name):
    return ("scan", f"gen:iota:{count}", "-o", name)


def sums(count):
    return np.cumsum(np.arange(1, count + 1))


def test_a_job_array_fills_one_file_without_file_locks():
    no_locks = ["-o", os.devnull, "-e", "trace=flock", "-e", "inject=flock:error=ENOLCK"]
    counts = range(200_000, 200_006)
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(started(traced(no_locks, *add_sums(n, f"all.h5:/runs/{n}"))))
            for n in counts
        ]
        assert [job.wait(timeout=100) for job in jobs] == [0] * len(jobs)
    for n in counts:
        assert np.array_equal(load(f"all.h5:/runs/{n}"), sums(n))
    assert os.listdir() == ["all.h5"]


@pytest.mark.parametrize(
    ("args", "added"),
    [
        ((*SOLVE, "-o", "all.h5:/runs/x"), ["runs/x"]),
        (("convert", "gen:poisson2d:3", "all.h5:/A"), ["A", "A/data", "A/indices", "A/indptr"]),
        (("partition", "gen:iota:9", "--if", "gt:4", "-o", "all.h5:a", "-o", "all.h5:b"), "ab"),
    ],
)
def test_a_job_that_is_overtaken_adds_to_the_newer_file(args, added):
    with paused_at("fsync", *args) as job:
        report(*add_sums(5, "all.h5:/other"))
        assert resume(job)[0] == 0
    os.rename("all.h5", "both.h5")
    report(*args)
    assert load("both.h5:/other").tolist() == sums(5).tolist()
    with h5py.File("both.h5") as both, h5py.File("all.h5") as alone:
        for name in added:
            assert repr(dict(both[name].attrs)) == repr(dict(alone[name].attrs))
            if isinstance(alone[name], h5py.Dataset):
                assert np.array_equal(both[name], alone[name])
    assert hidden_files() == []


@pytest.mark.parametrize("moment", ["computing", "committing"])
def test_a_result_that_cannot_be_added_is_kept(moment):
    report(*add_sums(5, "all.h5:/old"))
    with contextlib.ExitStack() as stack:
        if moment == "committing":
            job = stack.enter_context(paused_at("fsync", *add_sums(7, "all.h5:/x")))
        else:
            os.mkfifo("pipe")
            job = stack.enter_context(started(command("scan", "pipe", "-o", "all.h5:/x")))
            pipe = stack.enter_context(open("pipe", "w"))
        report(*add_sums(5, "all.h5:/x/inner"))
        if moment == "computing":
            pipe.write("1 2 3 4 5 6 7")
            pipe.close()
        code, message = resume(job)
    (kept,) = Path().glob("all.kept-*.h5")
    assert code == 3
    assert re.search(f"all.h5:/x is a group.*the result is kept in {kept}", message)
    assert load(f"{kept}:/x").tolist() == sums(7).tolist()
    assert load("all.h5:/x/inner").tolist() == sums(5).tolist()
    assert hidden_files() == []


def test_a_second_job_on_a_checkpoint_is_told_so_and_a_kill_frees_it():
    flags = ("--checkpoint", "c", "--resume")
    limits = ("--checkpoint-every", 200, "--max-iterations", 10**9)
    with started(command(*ENDLESS, *flags, *limits)) as first:
        wait_until(Path("c").exists, first)
        message = refusal("solve", "absent", *flags, ranks=2)
        assert f"the checkpoint c is in use by another job (process {first.pid} on " in message
        # Its heartbeat is all that a job on another host has to go by.
        lock = Path(".foxgrid-c.lock")
        touched = lock.stat().st_mtime_ns
        wait_until(lambda: lock.stat().st_mtime_ns != touched, first)
        first.kill()
        # It is not waited for, as a launcher that was killed too would leave it.
        report(*SOLVE, "--checkpoint", "c", "--checkpoint-every", 5)
    assert os.listdir() == ["c"]


def test_a_checkpoint_is_taken_while_the_first_job_still_reads():
    os.mkfifo("pipe")
    with started(command("solve", "pipe", "--checkpoint", "c")), open("pipe", "w"):
        assert "in use by another job" in refusal(*SOLVE, "--checkpoint", "c")


def test_a_lock_from_another_host_holds_while_it_is_renewed():
    lock = Path(".foxgrid-c.lock")
    lock.write_text("0123456789abcdef-7-7 0\nprocess 7 on elsewhere\n")
    with started(command(*SOLVE, "--checkpoint", "c")) as job:
        while job.poll() is None:
            lock.touch()
            time.sleep(0.1)
        assert job.returncode == 2
        assert "in use by another job (process 7 on elsewhere)" in job.stderr.read()
    os.utime(lock, (0, time.time() - 600))
    report(*SOLVE, "--checkpoint", "c")
    assert os.listdir() == []


def test_a_job_that_has_lost_its_lock_leaves_the_checkpoint_alone():
    with paused_at("rename", *ENDLESS, "--checkpoint", "c", "--checkpoint-every", 5) as job:
        Path(".foxgrid-c.lock").write_text("another job's")
        Path("c").write_text("newer")
        code, message = resume(job)
    assert (code, Path("c").read_text()) == (3, "newer")
    assert "another job has taken the checkpoint over" in message


def calls_on_staged_files(log):
    """A rank's calls in its log: their time, name and text."""
    pattern = r"^([\d.]+) (\w+)\((.*(?:\.foxgrid-[-\w]*\.tmp|\.part)\b.*)$"
    found = re.findall(pattern, log.read_text(), re.MULTILINE)
    return [(float(time), call, text) for time, call, text in found]


@pytest.mark.parametrize(
    "line",
    [
        "gemm gen:random:800x1 gen:random:1x800 -o out.npy",
        "gemm gen:random:800x1 gen:random:1x800 -o out.h5",
        "convert gen:poisson2d:30 out.npz",
        "convert gen:poisson2d:30 out.petsc",
        "convert gen:poisson2d:30 out.h5",
        "select gen:iota:5000 --if gt:7 -o out.npy",
        "select gen:iota:5000:i16 --if gt:7 -o out.petsc",
        "partition gen:iota:5000 --if gt:7 -o out.h5:/a -o out.h5:/b",
        "solve gen:poisson2d:30 --precond jacobi --checkpoint out.ckpt --max-iterations 3",
    ],
)
def test_ranks_write_a_file_as_nfs_requires(line):
    """Its size is final and on the server before a second rank opens it, and writes are exact."""
    calls = "trace=openat,ftruncate,truncate,fsync,pwrite64,rename"
    options = ["-ff", "-o", "log", "-ttt", "-y", "-s", "0", "-e", calls]
    options += ["-E", f"LD_PRELOAD={BIN / 'libfaults.so'}", "-E", "FOXGRID_OWN_NODES=1"]
    subprocess.run(traced(options, *line.split(), ranks=3), capture_output=True, timeout=100)
    (size,) = (path.stat().st_size for path in Path().glob("out.*"))
    ranks = [calls for log in Path().glob("log.*") if (calls := calls_on_staged_files(log))]
    (owner,) = (calls for calls in ranks if any(call == "rename" for _, call, _ in calls))
    others = [event for calls in ranks if calls is not owner for event in calls]
    # MPI-IO opens the file itself, and may leave all the writing to one rank.
    uses_mpi_io = line.startswith("gemm") and line.endswith(".h5")
    assert sum(call == ("openat" if uses_mpi_io else "pwrite64") for _, call, _ in others) >= 2

    shared_at = min(time for time, _, _ in others)
    resized = [(time, text) for time, call, text in owner if call == "ftruncate"]
    assert resized[-1][0] < shared_at
    assert resized[-1][1].endswith(f", {size}) = 0")
    assert [call for time, call, _ in owner if time < shared_at and call != "openat"][-1] == "fsync"
    assert not any("truncate" in call for _, call, _ in others)
    for calls in [] if uses_mpi_io else ranks:
        opened = [text for _, call, text in calls if call == "openat"]
        assert re.search("O_D?SYNC", opened[-1])


def end_by(words, **options):
    # Open MPI's own default, which the other tests shorten.
    environment = os.environ | {"OMPI_MCA_odls_base_sigkill_timeout": "1"}
    done = subprocess.run(words, capture_output=True, timeout=100, env=environment, **options)
    return done.returncode


@pytest.mark.parametrize(
    ("number", "name", "ranks"),
    [
        (signal.SIGINT, "x.npy", 1),
        (signal.SIGTERM, "x.mtx.gz", 1),
        (signal.SIGHUP, "x.h5", 1),
        (signal.SIGTERM, "x.txt", 3),
        (signal.SIGINT, "x.h5", 3),
    ],
)
def test_a_signal_during_a_write_leaves_nothing(number, name, ranks):
    Path(name).write_text("old")
    words = signalled_at("fsync", number, *SOLVE, "-o", name, ranks=ranks)
    code = end_by(words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert code == (-number if ranks == 1 else 128 + number)
    assert (os.listdir(), Path(name).read_text()) == ([name], "old")


def test_the_other_ranks_clean_up_after_one_that_is_killed():
    assert end_by(signalled_at("fsync", signal.SIGKILL, *SOLVE, "-o", "x.txt", ranks=2)) == 137
    assert os.listdir() == []


def test_a_closed_pipe_leaves_nothing():
    words = command("partition", "gen:iota:100000", "--if", "gt:9", "-o", "-", "-o", "x.npy")
    with started(words) as job:
        job.stdout.close()
        assert job.wait(timeout=100) == -signal.SIGPIPE
    assert os.listdir() == []


def test_nohup_still_protects_a_job():
    assert end_by(["nohup", *signalled_at("fsync", signal.SIGHUP, *SOLVE, "-o", "x.npy")]) == 0
    assert os.listdir() == ["x.npy"]


def test_the_next_job_removes_what_a_killed_one_left_and_no_more():
    with paused_at("fsync", *SOLVE, "-o", "slow.npy") as slow:
        recent, old = (Path(f".foxgrid-0123456789abcdef-7-7-{n}.tmp") for n in (1, 2))
        recent.touch()
        alive = hidden_files()
        assert end_by(signalled_at("fsync", signal.SIGKILL, *SOLVE, "-o", "killed.npy")) == -9
        old.touch()
        os.utime(old, (0, time.time() - 8 * 24 * 3600))
        assert len(hidden_files()) == 4
        assert launch(*SOLVE, "-o", "next.npy").returncode == 0
        assert hidden_files() == alive
        assert resume(slow)[0] == 0
