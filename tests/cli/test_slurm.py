"""The job scripts, on a real Slurm of one node that has only a loopback interface."""

import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from conftest import BIN, ROOT, launch, refusal, report

SUBMIT = ROOT / "jobs/slurm/submit.sh"
SOLVE = ["solve", "gen:poisson2d:24"]
GEMM = ["gemm", "gen:random:60x50:1", "gen:random:50x40:2", "--verify"]
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL"}


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Cluster:
    def __init__(self, folder, pid):
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net", ROOT / "tests/one-host.sh"]
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")}
        self.environment |= {"SLURM_CONF": f"{folder}/slurm.conf", "FOXGRID_SITE": "site.sh"}

    def configure(self, **settings):
        settings = {"foxgrid": BIN / "foxgrid"} | settings
        Path("site.sh").write_text("".join(f"{k}='{v}'\n" for k, v in settings.items()))

    def run(self, *words, code=0):
        words = [str(word) for word in (*self.enter, "timeout", "-k", 5, 120, *words)]
        done = subprocess.run(
            words, env=self.environment, input="", capture_output=True, text=True, check=False
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def submit(self, *words):
        options = ["--parsable", "--output=%j.json", "--error=%j.log"]
        return self.run(SUBMIT, *options, *words).stdout.strip()

    def job(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.run("scontrol", "show", "job", job).stdout))

    def outcome(self, job, state="COMPLETED"):
        """Waits for the job to end, and returns the JSON object of each attempt."""
        until(lambda: self.job(job)["JobState"] in ENDED)
        assert self.job(job)["JobState"] == state, Path(f"{job}.log").read_text()
        text = Path(f"{job}.json").read_text()
        return [json.loads(part) for part in re.findall(r"^{.*?^}", text, re.MULTILINE | re.DOTALL)]


@pytest.fixture(scope="module")
def cluster():
    for program in ("slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip"):
        if not shutil.which(program):
            pytest.skip(f"there is no {program}; cmake/install-dependencies.sh slurm installs it")
    # The paths of Slurm's sockets must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [*apart, ROOT / "tests/cli/one-node-slurm.sh", folder]
        with subprocess.Popen(words, text=True, **pipes) as daemons:
            if daemons.stdout.readline() != "ready\n":
                pytest.skip(f"Slurm cannot start here: {daemons.stderr.read()[-300:]}")
            started = Cluster(folder, daemons.pid)
            sockets, cores = started.run("sinfo", "-h", "--format=%X %Y").stdout.split()[:2]
            if int(sockets) * int(cores) < 2:
                pytest.skip("Slurm's tests need two cores")
            yield started


@pytest.fixture
def slurm(cluster):
    cluster.configure()
    yield cluster
    cluster.run("scancel", "--me")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_each_rank_is_bound_to_its_own_core(slurm, launcher):
    slurm.configure(launcher=launcher, account="physics")
    job = slurm.submit("--ntasks=2", *GEMM, "-o", "c with space.h5", "--json")
    [result] = slurm.outcome(job)
    assert (result["ranks"], result["threads"], result["verified"]) == (2, 1, True)
    assert result["binding"]["exclusive"]
    assert result["binding"]["cores_per_rank"]["most"] == 1
    assert slurm.job(job)["Account"] == "physics"
    assert Path("c with space.h5").exists()


def test_a_rank_has_a_thread_for_each_of_its_cores(slurm):
    [result] = slurm.outcome(slurm.submit("--ntasks=1", "--cpus-per-task=2", *SOLVE, "--json"))
    assert (result["status"], result["threads"], result["binding"]["cores"]) == ("converged", 2, 2)
    assert not result["binding"]["oversubscribed"]


@pytest.mark.skipif(not (BIN / "foxgrid_on_standin").exists(), reason="no stand-in GPU was built")
def test_a_gpu_job_has_a_rank_for_each_gpu_and_all_see_both(slurm):
    Path("on-standin").write_text(
        '#!/bin/sh\necho "sees $CUDA_VISIBLE_DEVICES" >&2\n'
        'echo "pins $OMP_PROC_BIND$OMP_PLACES" >&2\n'
        f'FOXGRID_STANDIN_GPUS=2 exec {BIN}/foxgrid_on_standin "$@"\n'
    )
    Path("on-standin").chmod(0o755)
    slurm.configure(
        foxgrid="./on-standin", gpu_partition="gpus", gpus_per_node=2, cores_per_gpu_rank=1
    )
    job = slurm.submit("--gpu", *SOLVE, "--json")
    [result] = slurm.outcome(job)
    assert (result["ranks"], result["device"], result["transport"]) == (2, "cuda", "nccl")
    assert slurm.job(job)["Partition"] == "gpus"
    assert Path(f"{job}.log").read_text().count("sees 0,1\n") == 2
    assert Path(f"{job}.log").read_text().count("pins false\n") == 2


def launch_line(launcher="srun", **job):
    """The environment and arguments that launch.sh gives the launcher, in a job with these."""
    Path(launcher).write_text('#!/bin/sh\nenv\necho "$@"\n')
    Path(launcher).chmod(0o755)
    Path("site.sh").write_text(f"foxgrid={BIN / 'foxgrid'}\nlauncher={launcher}\n")
    environment = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "FOXGRID_SITE": "./site.sh"}
    environment |= {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "3"} | job
    words = [ROOT / "jobs/slurm/launch.sh", *SOLVE]
    return subprocess.check_output(words, env=environment, text=True).split()


def test_the_tasks_are_worked_out_where_slurm_does_not_give_them():
    assert "--ntasks=12" in launch_line(SLURM_NTASKS_PER_NODE="4")
    assert "--ntasks=11" in launch_line(SLURM_TASKS_PER_NODE="4(x2),3")
    assert "--ntasks=7" in launch_line(SLURM_NTASKS="7", SLURM_NTASKS_PER_NODE="4")
    assert {"--ntasks=5", "--nodes=2"} <= {
        *launch_line(SLURM_NTASKS_PER_NODE="4", FOXGRID_RANKS="5")
    }


def test_mpirun_misses_a_lost_node_before_the_watchdog_does():
    line = launch_line("mpirun", SLURM_NTASKS="3", FOXGRID_WATCHDOG="100")
    keepalive = dict(re.findall(r"oob_tcp_keepalive_(\w+)=(\d+)", " ".join(line)))
    assert 50 <= int(keepalive["time"]) + int(keepalive["probes"]) * int(keepalive["intvl"]) < 100


def test_threads_are_pinned_only_in_a_job_without_gpus():
    assert "OMP_PROC_BIND=close" in launch_line(SLURM_NTASKS="3")
    assert "OMP_PROC_BIND=false" in launch_line(SLURM_NTASKS="3", SLURM_GPUS_PER_NODE="1")


def test_a_failure_keeps_its_exit_code_and_is_not_requeued(slurm):
    job = slurm.submit("--ntasks=2", "solve", "absent.mtx", "--json")
    [result] = slurm.outcome(job, "FAILED")
    assert "absent.mtx" in result["message"]
    assert (slurm.job(job)["ExitCode"], slurm.job(job)["Restarts"]) == ("2:0", "0")


def test_unconnected_ranks_are_refused_once(slurm):
    done = slurm.run("srun", "--mpi=none", "-n2", BIN / "foxgrid", *SOLVE, "-o", "x.h5", code=2)
    assert done.stderr.count("foxgrid: error: srun started 2 tasks") == 1
    assert "--mpi=pmix" in done.stderr
    assert not Path("x.h5").exists()


def test_separate_tasks_are_allowed_on_request_and_under_mpirun():
    step = os.environ | {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    assert "srun started 4 tasks" in refusal(*SOLVE, env=step)
    assert launch(*SOLVE, env=step | {"FOXGRID_SEPARATE_TASKS": "1"}).returncode == 0
    assert launch(*SOLVE, env=step | {"OMPI_COMM_WORLD_SIZE": "1"}).returncode == 0


LONG_SOLVE = ["solve", "gen:poisson2d:140", "--method", "jacobi", "--max-iterations", 10**6]


def signalled_while_iterating(slurm, *scancel, solve=LONG_SOLVE):
    """The first checkpoint shows that the iterations have begun."""
    job = slurm.submit("--ntasks=2", *solve, "--rtol", 1e-12, "-o", "x.h5", "--json")
    until(Path(f"foxgrid-{job}.checkpoint").exists)
    slurm.run("scancel", *scancel, job)
    return job


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_warned_job_is_requeued_and_ends_with_the_uninterrupted_checksum(slurm, launcher):
    slurm.configure(launcher=launcher, checkpoint_every=1000)
    job = signalled_while_iterating(slurm, "--batch", "--signal=USR1")
    until(lambda: slurm.job(job)["JobState"] in ENDED | {"PENDING"})
    assert not Path("x.h5").exists()
    # Slurm holds a requeued job back for two minutes, and fails one that restarts at once.
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now+4")
    first, second = slurm.outcome(job)
    expected = report(*LONG_SOLVE, "--rtol", 1e-12)
    assert (first["status"], second["status"]) == ("interrupted", "converged")
    assert second["resumed_from"] == first["iterations"] < second["iterations"]
    assert [second[key] for key in ("checksum", "iterations")] == [
        expected[key] for key in ("checksum", "iterations")
    ]
    assert Path("x.h5").exists()
    assert not Path(f"foxgrid-{job}.checkpoint").exists()


def test_a_launch_that_fails_with_exit_code_0_keeps_the_checkpoint(slurm):
    slurm.configure(most_restarts=0)
    with Path("site.sh").open("a") as site:
        site.write('srun() { :; }\nload_modules() { touch "foxgrid-$SLURM_JOB_ID.checkpoint"; }\n')
    job = slurm.submit("--ntasks=2", *SOLVE)
    slurm.outcome(job, "FAILED")
    assert "the ranks did not start" in Path(f"{job}.log").read_text()
    assert Path(f"foxgrid-{job}.checkpoint").exists()


def test_a_cancelled_job_stays_cancelled_and_keeps_its_checkpoint(slurm):
    slurm.configure(checkpoint_every=1000)
    job = signalled_while_iterating(slurm, solve=["solve", "gen:poisson2d:400", *LONG_SOLVE[2:]])
    until(lambda: not slurm.run("squeue", "--noheader", "--states=R,CG").stdout)
    slurm.outcome(job, "CANCELLED")
    assert slurm.job(job)["Restarts"] == "0"
    assert Path(f"foxgrid-{job}.checkpoint").exists()


def test_a_study_runs_as_jobs_and_is_not_submitted_twice(slurm):
    Path("s.ini").write_text(
        "[scan]\ncommand = bench scan --count 100000\nranks = 1 2\nwarmups = 0\nrepeats = 1\n"
    )
    study = [ROOT / "jobs/scaling/scale.sh", "run", "s.ini", "--launcher=slurm", "--wait"]
    assert slurm.run(*study).stdout.count(": job ") == 2
    with Path("s-results/results.csv").open() as lines:
        points = [(row["ranks"], row["oversubscribed"]) for row in csv.DictReader(lines)]
    assert points == [("1", "False"), ("2", "False")]
    assert ": job " not in slurm.run(*study).stdout
