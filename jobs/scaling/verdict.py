"""Says in words what a study's figures show, and no more than they show."""

import itertools
import math

from forecast import forecast_of
from measures import GOOD_EFFICIENCY, Findings, Point
from runs import Result
from units import counted, in_bytes, rank_counts, rounded

# A loss smaller than this is within the noise of most machines, so no cause is sought for it.
SMALLEST_LOSS = 0.1
# Without a fit: on any cluster's network, the time of a message shorter than the first is mostly
# latency, and that of one longer than the second is mostly transfer.
SHORT_MESSAGE_BYTES, LONG_MESSAGE_BYTES = 2**12, 2**18


def ranks_of(point: Point) -> str:
    return counted(point.ranks, "simulated rank" if point.simulated else "rank")


def rate_of(findings: Findings, point: Point) -> str:
    if point.limit_share is None:
        return ""
    limit = "the local BLAS" if findings.study.task == "gemm" else "a plain copy in memory"
    return f" It runs at {point.limit_share:.0%} of the speed of {limit}."


def network_cause(point: Point, fit: Result | None) -> str:
    if not fit or fit["nodes"] == 1 or fit["binding"]["oversubscribed"]:
        size = point.bytes_per_rank / max(point.messages_per_rank, 1)
        if size < SHORT_MESSAGE_BYTES:
            return "the network's latency"
        return "the network's bandwidth" if size > LONG_MESSAGE_BYTES else "the network"
    sum_seconds = fit["model_allreduce_level_seconds"] * math.log2(point.ranks)
    sums = 2 * (point.iterations or 0)  # the only solve that has a fit is CG
    others = max(point.messages_per_rank - sums, 0)
    latency = sums * sum_seconds + others * fit["model_message_seconds"]
    transfer = (point.bytes_received_per_rank or point.bytes_per_rank) * fit["model_byte_seconds"]
    if latency + transfer < 0.5 * point.communication_share * point.seconds:
        return "waits for other ranks, which are longer than the network's speed explains"
    return "the network's latency" if latency > transfer else "the network's bandwidth"


def communication_loss(findings: Findings, point: Point) -> str:
    cause = "exchanges within one node" if point.nodes == 1 else network_cause(point, findings.fit)
    size = point.bytes_per_rank / max(point.messages_per_rank, 1)
    return (
        f"{cause}: communication takes {point.communication_share:.0%} of the time, in messages "
        f"of {in_bytes(size)} on average."
    )


def computation_loss(findings: Findings, point: Point) -> str:
    first = findings.points[0]
    slowdown = point.compute_share / max(point.efficiency * first.compute_share, 1e-9)
    is_crowded = point.ranks / point.nodes > first.ranks / first.nodes
    # Far above the rate of a copy, the data comes from the caches.
    is_at_limit = findings.study.task != "gemm" and 0.7 <= (point.limit_share or 0) <= 1.3
    cause = "a node's memory bandwidth" if is_crowded and is_at_limit else "slower computation"
    return (
        f"{cause}: a core takes {slowdown:.2f} times as long over the same work as on "
        f"{counted(first.ranks, 'rank')}.{rate_of(findings, point)}"
    )


def largest_loss(findings: Findings, point: Point) -> str:
    """Each part of the time loses what it takes beyond its ideal. They add up to 1 - efficiency."""
    first = findings.points[0]
    computing = point.compute_share - point.efficiency * first.compute_share
    communicating = point.communication_share - point.efficiency * first.communication_share
    waiting = point.waiting_share - point.efficiency * first.waiting_share
    if waiting > max(computing, communicating):
        return (
            f"load imbalance: the busiest rank computes {point.imbalance:.0%} more than the mean."
        )
    if communicating > computing:
        return communication_loss(findings, point)
    return computation_loss(findings, point)


def verdict(findings: Findings) -> str:
    """About the compute phase of the largest point whose ranks had cores of their own."""
    if not findings.fair_points:
        return "There is no verdict, because even the fewest ranks had to share cores."
    first, point = findings.fair_points[0], findings.fair_points[-1]
    if point is first:
        return (
            f"There is no verdict on scaling, because only the runs on {ranks_of(point)} can be "
            f"used. The compute phase takes {rounded(point.seconds)} s.{rate_of(findings, point)}"
        )
    if first.is_noisy or point.is_noisy:
        least = point.ideal_seconds * first.least_seconds / first.seconds / point.most_seconds
        most = point.ideal_seconds * first.most_seconds / first.seconds / point.least_seconds
        return (
            f"The spread of the runs is too wide for a verdict: the efficiency on "
            f"{ranks_of(point)} may be anywhere from {least:.0%} to {most:.0%}."
        )
    opening = f"On {ranks_of(point)} the run is {point.efficiency:.0%} efficient"
    if point.efficiency < 1 - SMALLEST_LOSS:
        return f"{opening}, and bound by {largest_loss(findings, point)}"
    if point.efficiency > 1 + SMALLEST_LOSS:
        return (
            f"{opening}. That is above the ideal, which usually means that more of the problem "
            f"fits the caches than on {counted(first.ranks, 'rank')}.{rate_of(findings, point)}"
        )
    return f"{opening}, which is close to the ideal.{rate_of(findings, point)}"


def whole_run(findings: Findings) -> str | None:
    points = findings.fair_points
    if len(points) < 2 or findings.study.is_benchmark:
        return None
    first, last = points[0], points[-1]
    text = (
        f"The verdict is about the compute phase, which is {last.seconds / last.total_seconds:.0%} "
        f"of the whole run. Set-up is {last.setup_seconds / last.total_seconds:.0%}, and reading "
        f"or generating the input is {last.read_seconds / last.total_seconds:.0%}."
    )
    if first.iterations != last.iterations:
        text += f" The iterations go from {first.iterations:,} to {last.iterations:,}."
    if first.is_noisy or last.is_noisy:
        return text
    return f"{text} With all of that counted, the efficiency is {last.total_efficiency:.0%}."


def cost(findings: Findings) -> str | None:
    """What to ask for: the most ranks that are used well, as are all fewer."""
    points = findings.fair_points
    if len(points) < 2 or any(point.is_noisy for point in points):
        return None
    *_, best = itertools.takewhile(lambda point: point.total_efficiency >= GOOD_EFFICIENCY, points)
    reach = f"The whole run stays at least {GOOD_EFFICIENCY:.0%} efficient up to {ranks_of(best)}"
    if best is points[0]:
        reach = (
            f"Beyond {ranks_of(best)} the whole run falls below {GOOD_EFFICIENCY:.0%} efficiency"
        )
    elif best is points[-1]:
        reach += ", the most that this study can judge"
    memory = f" and {in_bytes(best.peak_memory_bytes)} a rank" if best.peak_memory_bytes else ""
    return (
        f"{reach}. A run on {ranks_of(best)} takes {rounded(best.total_seconds)} s{memory}, so "
        f"1,000 runs cost {rounded(1000 * best.core_hours)} core-hours."
    )


def same_bits(findings: Findings) -> str | None:
    checksums = [run.get("checksum") for runs in findings.results.values() for run in runs]
    if findings.study.kind != "strong" or len(findings.points) < 2 or not all(checksums):
        return None
    if len(set(checksums)) == 1:
        return "Every run gave the same result, bit for bit."
    return "The result's bits differ among these runs."


def remarks(findings: Findings) -> list[str]:
    forecast = forecast_of(findings)
    found = [whole_run(findings), cost(findings), forecast.text if forecast else None]
    return [text for text in (*found, same_bits(findings)) if text]


def cautions(findings: Findings) -> list[str]:
    study, points = findings.study, findings.points
    results = [run for runs in findings.results.values() for run in runs]
    found = []
    if any(point.simulated for point in points):
        found.append("These figures are simulated by SimGrid. They were not measured on a cluster.")
    if points and all(point.nodes == 1 for point in points):
        found.append("Every run was on one node, so these figures say nothing about a network.")
    if any(point.oversubscribed for point in points):
        found.append("Points marked * had more ranks or threads than cores, and are not judged.")
    if noisy := [point for point in points if point.is_noisy]:
        found.append(
            f"The spread is too wide on {rank_counts([point.ranks for point in noisy])}: up to "
            f"{max(point.spread for point in noisy):.0%} of the median. Use nodes that nothing "
            "else is using, or a larger problem."
        )
    if single := [point.ranks for point in points if point.runs == 1]:
        found.append(f"There is only one run on {rank_counts(single)}, so its spread is unknown.")
    if any(run.get("device", "cpu") != "cpu" for run in results):
        found.append("On a GPU, the time spent waiting includes kernels that were still running.")
    for key, name in (("version", "version of foxgrid"), ("cpu", "CPU"), ("mpi", "MPI")):
        if len({run[key] for run in results if key in run}) > 1:
            found.append(f"The runs did not all use the same {name}, so they may not compare.")
    complete = {point.ranks for point in points if point.runs == study.repeats}
    if missing := [str(ranks) for ranks in study.ranks if ranks not in complete]:
        found.append(f"Runs are still missing for these rank counts: {', '.join(missing)}.")
    return found
