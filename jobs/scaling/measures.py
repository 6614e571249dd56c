"""Turns a study's stored runs into its figures, and says what bounds it."""

import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from description import Study
from runs import Result, limit_run, model_run, timed_runs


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


@dataclass(frozen=True)
class Model:
    fitted_on: int
    seconds: dict[int, float]  # by ranks
    fastest_ranks: int
    efficient_ranks: int


@dataclass(frozen=True)
class Findings:
    study: Study
    points: list[Point]
    model: Model | None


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
    # The busiest rank has no one to wait for, so the time that it is not busy is the network's.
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
        setup_seconds=typical["seconds"]["setup"],
        work=work_of(study, typical),
        ideal_seconds=seconds,
        speedup=1,
        efficiency=1,
        compute_share=busy["mean"] / span,
        communication_share=(span - busy["most"]) / span,
        waiting_share=(busy["most"] - busy["mean"]) / span,
        imbalance=busy["most"] / busy["mean"] - 1 if busy["mean"] > 0 else 0,
        limit_share=share_of_limit(study, typical, probe),
        bytes_per_rank=phase["bytes"]["mean"] / typical.get("repeats", 1),
        messages_per_rank=phase["messages"]["mean"] / typical.get("repeats", 1),
        checksum=typical.get("checksum", ""),
    )


def compared(point: Point, first: Point) -> Point:
    """Ideally, each rank works at the rate that it had in the first point."""
    growth = point.ranks / first.ranks
    ideal = first.seconds * (point.work / first.work if first.work else 1) / growth
    efficiency = ideal / point.seconds
    return replace(point, ideal_seconds=ideal, efficiency=efficiency, speedup=efficiency * growth)


def model_of(study: Study, folder: Path) -> Model | None:
    run = model_run(study)
    fit = run.stored(folder) if run else None
    timed = timed_runs(study, study.model_ranks)[0].stored(folder)
    if not fit or not timed or fit["binding"]["oversubscribed"]:
        return None
    if study.task == "gemm" and not timed["m"] == timed["n"] == timed["k"]:
        return None
    seconds = {p["ranks"]: p["seconds"] * timed.get("iterations", 1) for p in fit["predictions"]}
    return Model(study.model_ranks, seconds, fit["fastest_ranks"], fit["efficient_ranks"])


def findings_of(study: Study, folder: Path) -> Findings:
    points = []
    for ranks in study.ranks:
        results = [result for run in timed_runs(study, ranks) if (result := run.stored(folder))]
        probe = limit_run(study, ranks)
        if results:
            points.append(point_of(study, results, probe.stored(folder) if probe else None))
    points = [compared(point, points[0]) for point in points]
    return Findings(study, points, model_of(study, folder))


def bound_of(study: Study, point: Point) -> str:
    if point.oversubscribed:
        return "the cores, which its ranks must share"
    if point.compute_share < 2 / 3 and point.waiting_share > point.communication_share:
        return f"load imbalance: the busiest rank computes {point.imbalance:.0%} more than the mean"
    if point.compute_share < 2 / 3:
        size = point.bytes_per_rank / max(point.messages_per_rank, 1)
        cause = "latency" if size < 2**15 else "bandwidth"
        return (
            f"the network's {cause}: communication takes {point.communication_share:.0%} of the "
            f"time, in messages of {size:,.0f} bytes on average"
        )
    computing = f"computation, which takes {point.compute_share:.0%} of the time"
    if point.limit_share is None:
        return computing
    rate = f"{point.limit_share:.0%} of the rate of " + (
        "the local BLAS" if study.task == "gemm" else "a plain copy in memory"
    )
    if study.task == "gemm" or point.limit_share < 0.6:
        return f"{computing}, at {rate}"
    if point.limit_share > 1.5:
        return f"the caches, which hold much of the problem: it moves data at {rate}"
    return f"memory bandwidth: it moves data at {rate}"


def verdict(findings: Findings) -> str:
    """About the largest point whose ranks had cores of their own."""
    points = findings.points
    point = ([p for p in points if not p.oversubscribed] or points)[-1]
    ranks = f"{point.ranks}{' simulated' * point.simulated} rank{'s' * (point.ranks > 1)}"
    efficient = f"{point.efficiency:.0%} efficient, and " if point is not points[0] else ""
    return f"On {ranks} the run is {efficient}bound by {bound_of(findings.study, point)}."
