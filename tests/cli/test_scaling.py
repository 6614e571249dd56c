"""The figures that --json and `bench network` give about a job, and the studies made of them."""

import csv
import html
import json
import math
import os
import re
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from conftest import BIN, ROOT, refusal, report

CPU = ["--device", "cpu"]


def scale(*words, code=0):
    command = [ROOT / "tests/one-host.sh", "timeout", 200, ROOT / "jobs/scaling/scale.sh", *words]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def points(folder="s-results"):
    with Path(folder, "results.csv").open() as lines:
        return list(csv.DictReader(lines))


@pytest.mark.parametrize(
    "command",
    [
        ["solve", "gen:poisson2d:40", "-o", "x.h5"],
        ["scan", "gen:iota:5000", "-o", "x.npy"],
        ["convert", "gen:poisson2d:40", "x.mtx"],
    ],
    ids=lambda command: command[0],
)
def test_the_phases_account_for_the_traffic(command):
    result = report(*command, *CPU, ranks=3)
    for name, phase in result["phases"].items():
        assert all(0 <= s["least"] <= s["mean"] <= s["most"] for s in phase.values())
        assert phase["seconds"]["most"] == result["seconds"][name]
        busy, waiting = phase["busy_seconds"]["mean"], phase["wait_seconds"]["mean"]
        assert busy + waiting == pytest.approx(phase["seconds"]["mean"])
    messages = {name: 3 * phase["messages"]["mean"] for name, phase in result["phases"].items()}
    assert messages["write"] > 0
    assert messages["read" if command[0] == "convert" else "compute"] > 0
    # The rest is for starting, and for checking the arguments.
    assert 0 <= result["traffic"]["messages"] - sum(messages.values()) <= 3 * 30


def test_a_run_names_its_machine_and_date():
    result = report("scan", "gen:iota:9")
    words = set(Path("/proc/cpuinfo").read_text().split()) | {os.uname().machine}
    assert result["cpu"]
    assert set(result["cpu"].split()) <= words
    assert re.fullmatch(r".*MPI.*\d\.\d.*", result["mpi"])
    date = datetime.strptime(result["date"], "%Y-%m-%dT%H:%M:%S%z")
    assert abs(datetime.now(timezone.utc) - date) < timedelta(minutes=30)


def test_ranks_that_share_a_core_are_reported():
    core = min(os.sched_getaffinity(0))
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, {core})}
    alone = report("scan", "gen:iota:9", **pin)["binding"]
    assert (alone["exclusive"], alone["oversubscribed"], alone["cores"]) == (True, False, 1)
    result = report("scan", "gen:iota:9", ranks=2, **pin)
    shared = result["binding"]
    assert (shared["exclusive"], shared["oversubscribed"], result["nodes"]) == (False, True, 1)
    assert shared["first_node"] == alone["first_node"] * 2


@pytest.mark.parametrize("matrix", ["gen:poisson3d:30", "gen:random:512x512"])
def test_the_model_picks_from_its_own_curve(matrix):
    result = report("bench", "network", matrix, "--count", 2**16, "--repeats", 3, *CPU, ranks=2)
    assert result["model_message_seconds"] == result["latency_seconds"]
    curve = {point["ranks"]: point["seconds"] for point in result["predictions"]}
    assert result["fastest_ranks"] == min(curve, key=curve.get)
    assert result["efficient_ranks"] == max(p for p in curve if curve[1] >= 0.7 * p * curve[p])
    if "poisson" in matrix:
        sums = 2 * result["model_allreduce_level_seconds"]
        assert all(curve[p] >= curve[1] / p + sums * math.log2(p) for p in curve)
    assert "square" in refusal("bench", "network", "gen:random:3x4", "--count", 8, ranks=2)


def test_a_study_goes_on_where_it_stopped_and_marks_crowded_points():
    Path("s.ini").write_text(
        "[cg]\ncommand = solve gen:poisson2d:{n} --iterations 9 --device cpu\nkind = weak\n"
        "size = 30\ndimensions = 2\nranks = 1 4\nrepeats = 2\n"
    )
    # Every rank is held to one core, and the limit, which is large, is not measured.
    Path("launch").write_text(
        f'#!/bin/sh\ncase "$*" in *bench*) exit 3;; esac\necho "$1" >>launches\n'
        f'exec taskset -c {min(os.sched_getaffinity(0))} mpirun -n "$@"\n'
    )
    run = ["run", "s.ini", "--foxgrid", BIN / "foxgrid", "--mpirun", "sh launch {ranks}"]
    scale(*run, "--ranks", 1)
    assert "missing for these rank counts: 4" in Path("s-results/report.html").read_text()
    scale(*run, "--png")
    assert Path("launches").read_text().split() == ["1"] * 3 + ["4"] * 3

    one, four = points()
    assert [(p["size"], p["oversubscribed"], p["runs"]) for p in (one, four)] == [
        ("30", "False", "2"),
        ("60", "True", "2"),
    ]
    shares = [float(four[f"{part}_share"]) for part in ("compute", "communication", "waiting")]
    assert sum(shares) == pytest.approx(1)
    page = Path("s-results/report.html").read_text()
    assert "<td>4*</td>" in page
    assert [p["rows"] for p in (one, four)] == ["900", "3600"]
    assert "Weak scaling of CG" in page
    run = report("scan", "gen:iota:9")
    assert all(html.escape(run[key], quote=False) in page for key in ("cpu", "mpi", "version"))
    assert "not recorded" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]
    assert Path("s-results/cg.png").read_bytes().startswith(b"\x89PNG")


def test_a_point_that_fails_leaves_the_others_in_the_report():
    """A launcher that only prints stands for a machine whose times are known."""
    for ranks, seconds, busy in ((2, 8, 8), (8, 4, 2)):
        phase = {
            "seconds": {"most": seconds},
            "busy_seconds": {"mean": busy, "most": busy},
            "bytes": {"mean": 80},
            "messages": {"mean": 10},
        }
        common = {"ranks": ranks, "threads": 1, "nodes": ranks, "count": 5}
        times = {"seconds": {"compute": seconds, "setup": 0}, "phases": {"compute": phase}}
        Path(f"{ranks}.json").write_text(
            json.dumps(common | times | {"binding": {"oversubscribed": False}})
        )
    Path("s.ini").write_text("[s]\ncommand = scan x.npy\nranks = 8, 2, 16\nrepeats = 1\n")
    run = ["run", "s.ini", "--foxgrid", BIN / "foxgrid", "--mpirun", "sh -c 'cat {ranks}.json'"]
    done = scale(*run, code=1)
    assert "s on 16 failed" in done.stderr
    assert "On 8 ranks the run is 50% efficient, and bound by the network's latency" in done.stdout
    assert [point["ranks"] for point in points()] == ["2", "8"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no study"),
        ("command = solve K.mtx", "no section headers"),
        ("[a]\ncommand = info K.mtx\nranks = 1", "command must start"),
        ("[a]\ncommand = solve K.mtx\nranks = 1 two", "'two'"),
        ("[a]\ncommand = solve K.mtx\nrank = 1", "no key 'rank'"),
        ("[a]\ncommand = solve K.mtx\nranks = 1\nkind = weak", "a weak study needs"),
    ],
)
def test_a_bad_description_is_refused(text, cause):
    Path("s.ini").write_text(text)
    assert cause in scale("run", "s.ini", code=2).stderr


def test_a_history_is_plotted():
    report("solve", "gen:poisson2d:20", "--history", "h.csv")
    odd = Path("h.csv").rename("_$^$.csv")
    scale("history", odd, "-o", "h.svg")
    assert "relative residual" in Path("h.svg").read_text()
    assert "$.csv" in Path("h.svg").read_text()
    Path("other.csv").write_text("a,b\n1,2\n")
    assert "other.csv, line 2" in scale("history", "other.csv", code=2).stderr
