"""What a scaling report concludes. The runs are made up, so the right conclusion is known."""

import csv
import io
import json
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "jobs/scaling"))

from description import read_description
from measures import findings_of
from page import as_html
from runs import limit_run, model_run, timed_runs
from tables import as_csv
from verdict import cautions, remarks, verdict

FOLDER = Path("s-results")


def run(ranks, seconds, busy=None, busiest=None, nodes=None, message_bytes=8, setup=0, **keys):
    """The JSON of a solve, with only the keys that the first release wrote."""
    busy = busy or seconds
    phase = {
        "seconds": {"most": seconds},
        "busy_seconds": {"mean": busy, "most": busiest or busy},
        "bytes": {"mean": 1000 * message_bytes},
        "messages": {"mean": 1000},
    }
    return {
        "ranks": ranks,
        "threads": 1,
        "nodes": nodes or ranks,
        "binding": {"oversubscribed": False},
        "seconds": {"compute": seconds, "setup": setup, "total": seconds + setup},
        "phases": {"compute": phase},
        **{"method": "cg", "precond": "jacobi", "precision": "f64", "load_cases": 1},
        **{"rows": 10**6, "nonzeros": 7 * 10**6, "matrix_bytes": 4 * 10**6, "iterations": 100},
    } | keys


def fit(times, efficient, nodes=2, message_seconds=1e-3, byte_seconds=1e-9):
    """The JSON of `bench network`, which predicts these times for the whole compute phase."""
    return {
        "ranks": 2,
        "nodes": nodes,
        "binding": {"oversubscribed": False},
        "model_message_seconds": message_seconds,
        "model_allreduce_level_seconds": 0,
        "model_byte_seconds": byte_seconds,
        "predictions": [{"ranks": p, "seconds": seconds / 100} for p, seconds in times.items()],
        "efficient_ranks": efficient,
        "fastest_ranks": min(times, key=times.get),
    }


def study(*runs, model=None, copy_rate=None, lines=""):
    counts = [each["ranks"] for each in runs]
    Path("s.ini").write_text(
        f"[s]\ncommand = solve K.mtx --precond jacobi\nranks = {' '.join(map(str, counts))}\n"
        f"repeats = {counts.count(counts[0])}\n{lines}"
    )
    (described,) = read_description(Path("s.ini"))
    stored = [(model_run(described), model)] if model else []
    for ranks in described.ranks:
        own = [each for each in runs if each["ranks"] == ranks]
        stored += zip(timed_runs(described, ranks), own, strict=True)
        if copy_rate:
            probe = {"ranks": ranks, "copy_bytes_per_second": copy_rate}
            stored.append((limit_run(described, ranks), probe))
    (FOLDER / "s").mkdir(parents=True, exist_ok=True)
    for place, result in stored:
        place.path(FOLDER).write_text(json.dumps(result))
    return findings_of(described, FOLDER)


class Page(HTMLParser):
    def __init__(self, findings):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(as_html([findings], {}))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data + "\n"


def test_the_figures_are_those_of_the_runs():
    more = run(8, 4, busy=2, busiest=2.5, setup=5, threads=2, peak_memory_bytes=3 * 2**30)
    findings = study(run(2, 8, setup=1), more)
    row = list(csv.DictReader(io.StringIO(as_csv([findings]))))[1]
    expected = {
        **{"speedup": 2, "ideal_seconds": 2, "efficiency": 0.5, "total_efficiency": 0.25},
        **{"communication_share": 0.375, "waiting_share": 0.125, "imbalance": 0.25},
        **{"core_hours": 8 * 2 * 9 / 3600, "iterations": 100, "setup_seconds": 5},
    }
    assert {key: float(row[key]) for key in expected} == expected
    text = Page(findings).text
    assert "Strong scaling of CG with a Jacobi preconditioner, 1,000,000 unknowns" in text
    assert "3.00 GiB" in text
    assert "Set-up is 56%" in text


def test_a_simulated_run_costs_only_its_phases():
    more = run(4, 2, setup=1, simulated=True)
    more["seconds"]["total"] = 50
    assert study(run(1, 8, simulated=True), more).points[1].total_seconds == 3


def test_more_iterations_cost_the_whole_run_but_not_the_kernels():
    findings = study(run(1, 8), run(4, 4, iterations=200))
    assert (findings.points[1].efficiency, findings.points[1].total_efficiency) == (1, 0.5)
    assert "from 100 to 200" in remarks(findings)[0]


def test_the_cost_is_quoted_for_the_last_count_before_the_efficiency_falls():
    findings = study(run(1, 36), run(2, 18), run(4, 18), run(8, 4.5))
    assert "A run on 2 ranks takes 18.0 s, so 1,000 runs cost 10.0" in Page(findings).text


@pytest.mark.parametrize(
    ("last", "others", "said"),
    [
        (run(4, 2.1), {}, "95% efficient, which is close to the ideal"),
        (run(4, 1), {}, "above the ideal"),
        (run(4, 4, busy=2), {}, "50% efficient, and bound by the network's latency"),
        (run(4, 4, busy=2, message_bytes=10**6), {}, "bound by the network's bandwidth"),
        (run(4, 4, busy=2, message_bytes=10**4), {}, "bound by the network:"),
        (run(4, 4, busy=2, nodes=1), {}, "bound by exchanges within one node"),
        (run(4, 4, busy=2, busiest=3.9), {}, "load imbalance"),
        (run(4, 4, busy=3.5), {}, "slower computation: a core takes 1.75 times"),
        (run(4, 4, nodes=1), {"copy_rate": 2.5e9}, "a node's memory bandwidth"),
        (run(4, 4, nodes=1), {"copy_rate": 2.5e10}, "slower computation"),
        (run(4, 4, busy=2, message_bytes=10**6), {"model": fit({1: 8}, 1, 2, 2e-3)}, "latency"),
        (
            run(4, 4, busy=2),
            {"model": fit({1: 8}, 1, 2, 1e-6)},
            "than the network's speed explains",
        ),
        (run(4, 9, binding={"oversubscribed": True}), {}, "no verdict on scaling"),
    ],
)
def test_the_verdict_names_the_largest_loss(last, others, said):
    assert said in verdict(study(run(1, 8), last, **others))


def test_one_node_gives_no_word_on_the_network_and_no_prediction():
    hopeful = fit({2**i: 8 / 2**i for i in range(8)}, efficient=32, nodes=1)
    findings = study(run(1, 8), run(2, 14.8, busy=4, nodes=1), model=hopeful)
    assert "27% efficient" in verdict(findings)
    assert "network" not in verdict(findings)
    text = Page(findings).text
    assert "Every run was on one node" in text
    assert "fitted on one node" in text
    assert "predicts" not in text


@pytest.mark.parametrize(
    ("times", "model", "said"),
    [
        ({2: 4, 3: 2.9}, fit({1: 8, 2: 4, 4: 2.2, 8: 1.5}, 4), "70% efficiency up to 4 ranks"),
        (
            {2: 4, 4: 4},
            fit({1: 8, 2: 4, 4: 2}, 4),
            "gives 2.00 s on 4 ranks, where the runs took 4",
        ),
        ({2: 4, 4: 3}, fit({1: 8, 2: 4, 4: 2.6}, 4), "disagrees with the 67% efficiency on 4"),
        ({2: 4, 4: 2.7}, fit({1: 8, 2: 4, 4: 3}, 2), "disagrees with the 74% efficiency on 4"),
        ({2: 4, 4: 4.1}, fit({1: 8, 2: 4, 4: 3.7}, 2), "which of 2 and 4 ranks is faster"),
    ],
)
def test_a_prediction_is_quoted_only_if_the_runs_bear_it_out(times, model, said):
    text = Page(study(run(1, 8), *(run(*point) for point in times.items()), model=model)).text
    assert said in text
    assert ("predicts" in text) != ("is left out" in text)


def test_a_wide_spread_gives_a_range_and_no_conclusion():
    runs = [run(1, 8)] * 3 + [run(2, seconds, busy=4) for seconds in (4, 5, 8)]
    findings = study(*runs, model=fit({1: 8, 2: 5}, 2))
    assert "anywhere from 50% to 100%" in verdict(findings)
    assert cautions(findings)[0].startswith("The spread is too wide on 2 ranks: up to 80%")
    assert not any(words in Page(findings).text for words in ("bound by", "predicts", "runs cost"))


def test_the_machine_is_that_of_the_runs():
    def on(cpu, day):
        return {"cpu": cpu, "mpi": "MPICH 4", "version": "7.1", "date": f"2031-05-{day}T10:00:00Z"}

    text = Page(study(run(1, 8, **on("Alpha", 17)), run(2, 4, **on("Beta", 19)))).text
    for fact in ("Alpha; Beta", "MPICH 4", "foxgrid 7.1", "2031-05-17 to 2031-05-19", "same CPU"):
        assert fact in text
    assert "CPU\nnot recorded" in Page(study(run(1, 8), run(2, 4))).text


def test_the_users_text_stays_text():
    words = "<b>R&amp;D</b> <script>$^$</script> é"
    findings = study(run(1, 8, cpu=words), lines=f"title = {words}\nreport_title = {words}\n")
    page = Page(findings)
    assert not page.tags & {"b", "script"}
    assert page.text.count(words) == 4
    plots = pytest.importorskip("plots")
    figure = plots.Figure()
    plots.add_title(figure, words)
    assert plots.rendered(figure, "png")  # as a formula, it would be an error


def test_a_stored_run_keeps_its_name():
    """The name is that which the first release gave it."""
    (stored,) = timed_runs(study(run(2, 8)).study, 2)
    assert stored.path(FOLDER) == FOLDER / "s/2-bfa367d7-run1.json"
