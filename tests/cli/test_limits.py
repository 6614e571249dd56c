"""The limits of a batch system: ulimit -v, and control groups on a made-up tree."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, command, report

GEMM = ("gemm", "gen:random:600x600:1", "gen:random:600x600:2")
CHOLESKY = ("solve", "gen:poisson2d:24", "--method", "cholesky", "--layout", "dense")
# Its dense factor and its copies take 0.637 GiB.
LARGE = ("solve", "gen:poisson2d:68", "--method", "cholesky", "--layout", "dense")
MIB = 1 << 20


def run_after(script, *args, ranks=1, apart=False):
    """Each rank runs the shell script first, in which $rank is its number."""
    words = command(*args, "--json", ranks=ranks)
    at = words.index(str(BIN / "foxgrid"))
    script = f'set -e; rank=${{PMIX_RANK:-${{PMI_RANK:-0}}}}; {script}; exec "$@"'
    words[at:at] = [*(["unshare", "--mount"] if apart else []), "sh", "-c", script, "sh"]
    words = ["timeout", "-k", "1", "30", *words]
    return subprocess.run(words, input="", capture_output=True, text=True, check=False)


def refusal_in(done):
    assert done.returncode == 3, done.stdout + done.stderr
    assert done.stderr.count("foxgrid: error:") == 1
    return json.loads(done.stdout)["message"]


def limit_to(mebibytes, flag="-v"):
    # One arena, since each would reserve 64 MiB only when it happens to fit.
    return f"export MALLOC_ARENA_MAX=1 OPENBLAS_NUM_THREADS=64; ulimit {flag} {mebibytes * 1024}"


@pytest.fixture(scope="module")
def idle_mebibytes():
    """The address space of a rank that is waiting for its input."""
    environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command("info", "-"), env=environment, **pipes) as job:
        # More than a pipe holds, so the write ends only once the command is reading.
        job.stdin.write(b"1 1 1.0\n" * 20_000)
        job.stdin.flush()
        pages = int(Path(f"/proc/{job.pid}/statm").read_text().split()[0])
        job.stdin.close()
    return pages * os.sysconf("SC_PAGE_SIZE") // MIB


@pytest.mark.parametrize("work", [GEMM, CHOLESKY], ids=["gemm", "cholesky"])
@pytest.mark.parametrize(("threads", "room"), [(1, 70), (3, 330)])
def test_no_room_for_the_blas_buffers_is_an_error(work, threads, room, idle_mebibytes):
    done = run_after(limit_to(idle_mebibytes + room), *work, "--threads", threads)
    assert "out of memory: OpenBLAS needs" in refusal_in(done)


@pytest.mark.parametrize(("work", "rank"), [(GEMM, 1), (CHOLESKY, 0)], ids=["gemm", "cholesky"])
def test_one_rank_alone_has_no_room_for_the_blas(work, rank, idle_mebibytes):
    script = f"if [ $rank = {rank} ]; then {limit_to(idle_mebibytes + 100)}; fi"
    message = refusal_in(run_after(script, *work, ranks=2))
    assert "OpenBLAS needs" in message
    assert f"(rank {rank})" in message


def test_a_limit_on_data_counts_too():
    assert "OpenBLAS needs" in refusal_in(run_after(limit_to(100, "-d"), *GEMM))


def test_what_fits_under_the_limit_runs(idle_mebibytes):
    assert run_after(limit_to(idle_mebibytes + 70), *CHOLESKY[:2]).returncode == 0
    done = run_after(limit_to(idle_mebibytes + 380), *GEMM, "--threads", 2, "--verify")
    assert (done.returncode, json.loads(done.stdout)["verified"]) == (0, True)


@pytest.fixture
def in_cgroups():
    """Runs the command where the kernel's files tell of a tree in the current folder."""
    probe = "unshare --mount sh -c 'mount --bind /dev/null /proc/$$/cgroup'"
    if subprocess.run(probe, shell=True, capture_output=True, check=False).returncode != 0:
        pytest.skip("a made-up /proc/self/cgroup needs root")

    def run(tree, *args, ranks=1):
        membership, mounts, files = tree
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(f"{text}\n")
        for rank in range(ranks):
            Path(f"cgroup{rank}").write_text(membership.format(rank=rank))
        lines = [
            f"30 20 0:30 {root} {Path(folder).resolve()} rw shared:9 - {kind} none {options}\n"
            for root, folder, kind, options in mounts
        ]
        Path("mountinfo").write_text("".join(lines))
        binds = (
            "mount --bind cgroup$rank /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo"
        )
        return run_after(binds, *args, ranks=ranks, apart=True)

    return run


def version_2(files, root="/"):
    return "0::/slurm/job/task{rank}\n", [(root, "v2", "cgroup2", "rw")], files


TREES = {
    "version 2": version_2(
        {
            "v2/slurm/memory.max": 900 * MIB,
            "v2/slurm/job/memory.max": 512 * MIB,
            "v2/slurm/job/cpu.max": "100000 100000",
            "v2/slurm/job/task0/memory.max": "max",
            "v2/slurm/job/task0/cpu.max": "max 100000",
            "v2/slurm/other/memory.max": MIB,
        }
    ),
    "a container's part": version_2(
        {"v2/task0/memory.max": 512 * MIB, "v2/cpu.max": "50000 50000"}, root="/slurm/job"
    ),
    "version 1": (
        "5:cpuset:/other\n4:memory:/slurm/job/task0\n3:cpu,cpuacct:/batch/task0\n0::/\n",
        [
            ("/", "cpuset", "cgroup", "rw,cpuset"),
            ("/", "memory", "cgroup", "rw,memory"),
            ("/", "cpu", "cgroup", "rw,cpu,cpuacct"),
            ("/", "unified", "cgroup2", "rw"),
        ],
        {
            "memory/slurm/job/memory.limit_in_bytes": 512 * MIB,
            "memory/slurm/job/task0/memory.limit_in_bytes": 9223372036854771712,
            "memory/other/memory.limit_in_bytes": MIB,
            "cpu/batch/cpu.cfs_quota_us": 100000,
            "cpu/batch/cpu.cfs_period_us": 100000,
            "cpu/batch/task0/cpu.cfs_quota_us": -1,
            "cpu/batch/task0/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
def test_the_tightest_limit_above_the_process_counts(in_cgroups, tree):
    [device] = json.loads(in_cgroups(tree, "devices").stdout)["devices"]
    assert (device["memory_bytes"], device["threads"]) == (512 * MIB, 1)
    assert "0.637 GiB on a node that has 0.5 GiB for this job" in refusal_in(
        in_cgroups(tree, *LARGE)
    )


def test_a_sparse_factor_past_the_limit_is_refused_with_its_size(in_cgroups):
    tree = version_2({"v2/slurm/memory.max": 512 * MIB})
    cube = "gen:elasticity3d:30x30x30"
    message = refusal_in(in_cgroups(tree, "solve", cube, "--method", "direct"))
    assert f"a factor of {report('info', cube)['factor_nonzeros']} entries" in message
    unordered = refusal_in(in_cgroups(tree, "solve", "gen:poisson3d:89", "--method", "cholesky"))
    assert "the factor has about" in unordered


def test_a_tree_without_limits_limits_nothing(in_cgroups):
    tree = version_2({"v2/slurm/memory.max": "max", "v2/slurm/cpu.max": "max 100000"})
    [device] = json.loads(in_cgroups(tree, "devices").stdout)["devices"]
    assert device["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert device["threads"] >= report("devices")["threads"]


def test_ranks_share_a_limit_only_if_they_share_its_group(in_cgroups):
    bench = ("bench", "network", "--count", 4 * MIB, "--repeats", 1)  # 16 MiB on each rank
    files = {f"v2/slurm/job/task{rank}/memory.max": 24 * MIB for rank in range(2)}
    assert in_cgroups(version_2(files), *bench, ranks=2).returncode == 0
    files["v2/slurm/job/memory.max"] = 24 * MIB
    assert "for this job" in refusal_in(in_cgroups(version_2(files), *bench, ranks=2))
