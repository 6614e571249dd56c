"""Jobs on three hosts: the network namespaces of ../shared/hosts.sh, joined by TCP."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, SHARED, report
from test_slurm import until

HOSTS = SHARED / "hosts.sh"
# A grid half as wide would stagnate within a second.
ENDLESS = ("solve", "gen:poisson2d:200", "--method", "jacobi", "--rtol", 1e-30)
ENDLESS += ("--max-iterations", 10**9, "--checkpoint", "c", "--checkpoint-every", 20)


@pytest.fixture(autouse=True, scope="module")
def _hosts_can_be_made():
    if not HOSTS.exists():
        pytest.skip(f"{HOSTS} is absent")
    if not shutil.which("ip"):
        pytest.skip("there is no ip; cmake/install-dependencies.sh tests installs it")
    bridge = ["unshare", "--net", "ip", "link", "add", "probe", "type", "bridge"]
    if subprocess.run(bridge, capture_output=True, check=False).returncode != 0:
        pytest.skip("network namespaces need root")


def processes_in_this_folder():
    """The job's, since each test has a folder of its own. Open MPI's daemons leave the session."""
    mark = f"FOXGRID_TEST_FOLDER={Path.cwd()}".encode()
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (path / "environ").read_bytes().split(b"\0"):
                found[int(path.name)] = (path / "comm").read_text().strip()
    return found


@contextlib.contextmanager
def on_three_hosts(*args, first=":", watchdog="", mpirun=()):
    """Each host runs the shell script `first`, with mounts of its own; $rank is its number."""
    script = f'set -e; rank=$OMPI_COMM_WORLD_RANK; {first}; exec "$@"'
    rank = ["env", f"FOXGRID_WATCHDOG={watchdog}", "unshare", "--mount", "sh", "-c", script, "sh"]
    words = [str(word) for word in (HOSTS, 3, *mpirun, *rank, BIN / "foxgrid", *args, "--json")]
    environment = os.environ | {"FOXGRID_TEST_FOLDER": str(Path.cwd())}
    with Path("output").open("w") as output, Path("errors").open("w") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        with subprocess.Popen(words, env=environment, **streams) as job:
            try:
                yield job
            finally:
                # hosts.sh itself is left to remove the hosts.
                for pid in processes_in_this_folder().keys() - {job.pid}:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def set_link(job, host, state):
    subprocess.check_call(["ip", "-n", f"fox{job.pid}", "link", "set", f"port{host}", state])


def result_on_three_hosts(*args, **options):
    with on_three_hosts(*args, **options) as job:
        assert job.wait(timeout=100) == 0, Path("errors").read_text()
    result, errors = json.loads(Path("output").read_text()), Path("errors").read_text()
    assert (result["ranks"], result["nodes"]) == (3, 3)
    return result, errors


@pytest.mark.parametrize(
    "first", [":", "[ $rank = 0 ] || mount -t tmpfs none in"], ids=["all", "0"]
)
@pytest.mark.parametrize(
    "work",
    [("solve", "in/a.mtx"), ("gemm", "in/b.npy", "in/b.npy"), ("scan", "in/values.npy")],
    ids=lambda work: work[0],
)
def test_three_hosts_give_the_result_of_one_whichever_ranks_see_the_file(work, first):
    random = np.random.default_rng(1)
    Path("in").mkdir()
    # Products of small integers are exact, in any order of sums.
    np.save("in/b.npy", random.integers(-9, 10, (150, 150)).astype(float))
    np.save("in/values.npy", random.standard_normal(300_000))
    if work[0] == "solve":
        report("convert", "gen:poisson2d:40", "in/a.mtx")
    report(*work, "-o", "one.npy")
    _, errors = result_on_three_hosts(*work, "-o", "three.npy", first=first)
    assert "watchdog" not in errors
    assert np.load("one.npy").any()
    assert np.array_equal(np.load("three.npy"), np.load("one.npy"))


def test_panels_are_relayed_between_hosts():
    factors = ["gen:random:900x700:1", "gen:random:700x300:2"]
    result, _ = result_on_three_hosts("gemm", *factors, "--grid", "1x3", "--verify")
    assert result["verified"]


def test_a_link_that_goes_down_ends_every_rank_with_a_message():
    with on_three_hosts(*ENDLESS, watchdog=2) as job:
        until(Path("c").exists)
        assert list(processes_in_this_folder().values()).count("foxgrid") == 3
        set_link(job, 2, "down")
        until(lambda: "foxgrid" not in processes_in_this_folder().values(), seconds=30)
        message = f"foxgrid: error: rank 1 on fox{job.pid}n2 has not answered for 2 s"
        until(lambda: message in Path("errors").read_text(), seconds=30)
        # mpirun now waits to hear from its daemon on that host.
        set_link(job, 2, "up")
        assert job.wait(timeout=60) == 3


def test_with_keepalives_mpirun_itself_ends_while_the_link_is_down():
    """As docs/checkpoints.md advises, and as the Slurm scripts do."""
    settings = {f"oob_tcp_keepalive_{name}": 1 for name in ("time", "intvl")}
    settings |= {"oob_tcp_keepalive_probes": 2, "orte_execute_quiet": 0}
    mpirun = [word for setting in settings.items() for word in ("--mca", *setting)]
    with on_three_hosts(*ENDLESS, mpirun=mpirun) as job:
        until(Path("c").exists)
        set_link(job, 2, "down")
        assert job.wait(timeout=30) != 0
    assert f"fox{job.pid}n2" in Path("errors").read_text()


def test_a_rank_that_cannot_be_heard_is_named_and_does_not_end_the_job():
    no_udp = "[ $rank != 1 ] || ip rule add ipproto udp prohibit"
    slow = f"export LD_PRELOAD={BIN / 'libfaults.so'} FOXGRID_FAULT='1 finalize slow'"
    solve = ("solve", "gen:poisson2d:20")
    _, errors = result_on_three_hosts(*solve, first=f"{no_udp}; {slow}", watchdog=1.5)
    assert errors.count("the watchdog cannot hear 1 of the 3 ranks (the first is rank 1)") == 1
