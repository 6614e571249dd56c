"""Turns a study's stored runs into its figures."""

import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from description import Study
from runs import Result, limit_run, model_run, timed_runs

WIDEST_SPREAD = 0.2  # beyond it, the median of a few runs is not to be trusted
GOOD_EFFICIENCY = 0.7  # as in the cost model of `bench network`


@dataclass(frozen=True)
class Point:
    """A row of the CSV file. Shares are fractions of 1, and come from the median run."""

    study: str
    kind: str
    ranks: int
    threads: int
    nodes: int
    size: int | None
    oversubscribed: bool
    simulated: bool
    runs: int
    seconds: float  # of the compute phase
    least_seconds: float
    most_seconds: float
    setup_seconds: float
    work: float
    ideal_seconds: float
    speedup: float
    efficiency: float
    compute_share: float
    communication_share: float
    waiting_share: float
    imbalance: float
    limit_share: float | None
    bytes_per_rank: float
    messages_per_rank: float
    checksum: str
    rows: int | None  # of a solve, as are the next two
    nonzeros: int | None
    iterations: int | None
    read_seconds: float
    write_seconds: float
    total_seconds: float
    total_efficiency: float  # of the whole run, where more iterations count as a loss
    core_hours: float  # of the whole run
    peak_memory_bytes: int | None  # of the largest rank
    bytes_received_per_rank: float | None

    @property
    def spread(self) -> float:
        return (self.most_seconds - self.least_seconds) / self.seconds

    @property
    def is_noisy(self) -> bool:
        return self.spread > WIDEST_SPREAD and not self.oversubscribed


@dataclass(frozen=True)
class Findings:
    study: Study
    points: list[Point]
    results: dict[int, list[Result]]  # each point's runs, by its ranks
    fit: Result | None  # of `bench network`, if the cost model knows this task

    @property
    def fair_points(self) -> list[Point]:
        """Those whose ranks had cores of their own, and so did the ranks of the first."""
        if not self.points or self.points[0].oversubscribed:
            return []
        return [point for point in self.points if not point.oversubscribed]

    def result_of(self, point: Point) -> Result:
        """For what all of the point's runs have in common."""
        return self.results[point.ranks][0]


def seconds_of(result: Result) -> float:
    return max(float(result.get("median_seconds", result["seconds"]["compute"])), 1e-9)


def work_of(study: Study, result: Result) -> float:
    if study.task == "gemm":
        return float(2 * result["m"] * result["n"] * result["k"])
    if study.task == "solve":
        return float(result["nonzeros"] * max(result["iterations"], 1))
    return float(result["count"])


def share_of_limit(study: Study, result: Result, probe: Result | None) -> float | None:
    if result["binding"]["oversubscribed"]:
        return None  # ranks that take turns on a core cannot measure a limit
    if "share_of_copy" in result:
        return float(result["share_of_copy"])
    if probe is None:
        return None
    ranks = result["ranks"] / probe["ranks"]
    if study.task == "gemm":
        return float(result["gflops"] / (probe["gflops"] * ranks))
    if result["method"] != "cg" or result["precond"] not in ("none", "jacobi"):
        return None  # the other methods' bytes are not counted
    # An iteration reads the matrix, and reads or writes 12 values a row.
    values = 12 * result["rows"] * result["load_cases"]
    moved = result["matrix_bytes"] + values * (4 if result["precision"] == "f32" else 8)
    rate = moved * result["iterations"] / seconds_of(result)
    return float(rate / (probe["copy_bytes_per_second"] * ranks))


def point_of(study: Study, results: list[Result], probe: Result | None) -> Point:
    """As if it were the study's first."""
    results = sorted(results, key=seconds_of)
    typical = results[len(results) // 2]
    seconds = statistics.median(map(seconds_of, results))
    phase = typical["phases"]["compute"]
    busy, span = phase["busy_seconds"], max(phase["seconds"]["most"], 1e-9)
    repeats = typical.get("repeats", 1)
    received = phase.get("bytes_received")

    def median_of(name: str) -> float:
        return float(statistics.median(result["seconds"].get(name, 0) for result in results))

    if study.is_benchmark:
        total = seconds
    elif typical.get("simulated"):
        # Between the phases, SimGrid takes seconds to make communicators for hundreds of ranks.
        total = seconds + sum(map(median_of, ("read", "setup", "write")))
    else:
        total = max(median_of("total"), seconds)
    peaks = [result["peak_memory_bytes"] for result in results if "peak_memory_bytes" in result]
    # The busiest rank has no one to wait for, so the time that it is not busy is the messages'.
    return Point(
        study=study.name,
        kind=study.kind,
        ranks=typical["ranks"],
        threads=typical["threads"],
        nodes=typical["nodes"],
        size=study.size_on(typical["ranks"]) or None,
        oversubscribed=typical["binding"]["oversubscribed"],
        simulated=typical.get("simulated", False),
        runs=len(results),
        seconds=seconds,
        least_seconds=seconds_of(results[0]),
        most_seconds=seconds_of(results[-1]),
        setup_seconds=median_of("setup"),
        work=work_of(study, typical),
        ideal_seconds=seconds,
        speedup=1,
        efficiency=1,
        compute_share=busy["mean"] / span,
        communication_share=(span - busy["most"]) / span,
        waiting_share=(busy["most"] - busy["mean"]) / span,
        imbalance=busy["most"] / busy["mean"] - 1 if busy["mean"] > 0 else 0,
        limit_share=share_of_limit(study, typical, probe),
        bytes_per_rank=phase["bytes"]["mean"] / repeats,
        messages_per_rank=phase["messages"]["mean"] / repeats,
        checksum=typical.get("checksum", ""),
        rows=typical.get("rows"),
        nonzeros=typical.get("nonzeros"),
        iterations=typical.get("iterations"),
        read_seconds=median_of("read"),
        write_seconds=median_of("write"),
        total_seconds=total,
        total_efficiency=1,
        core_hours=total * typical["ranks"] * typical["threads"] / 3600,
        peak_memory_bytes=max(peaks, default=None),
        bytes_received_per_rank=received["mean"] / repeats if received else None,
    )


def compared(point: Point, first: Point) -> Point:
    """Ideally, each rank works at the rate that it had in the first point."""
    growth = point.ranks / first.ranks
    more_work = point.work / first.work if first.work else 1
    more_iterations = (point.iterations or 1) / (first.iterations or 1)
    ideal = first.seconds * more_work / growth
    ideal_total = first.total_seconds * more_work / more_iterations / growth
    return replace(
        point,
        ideal_seconds=ideal,
        efficiency=ideal / point.seconds,
        speedup=ideal / point.seconds * growth,
        total_efficiency=ideal_total / point.total_seconds,
    )


def findings_of(study: Study, folder: Path) -> Findings:
    points, results = [], {}
    for ranks in study.ranks:
        stored = [result for run in timed_runs(study, ranks) if (result := run.stored(folder))]
        probe = limit_run(study, ranks)
        if stored:
            results[ranks] = stored
            points.append(point_of(study, stored, probe.stored(folder) if probe else None))
    points = [compared(point, points[0]) for point in points]
    fit = model_run(study)
    return Findings(study, points, results, fit.stored(folder) if fit else None)
