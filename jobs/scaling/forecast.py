"""Holds the cost model against a study's measurements, and quotes it only if it passes."""

import itertools
import math
from dataclasses import dataclass

from measures import GOOD_EFFICIENCY, Findings, Point
from runs import Result
from units import counted, rounded

LARGEST_MISS = 1.25  # a ratio of times, either way


@dataclass(frozen=True)
class Forecast:
    text: str  # the prediction, or why there is none
    seconds: dict[int, float]  # by ranks; empty unless the model has passed


def seconds_on(curve: dict[int, float], ranks: int) -> float:
    """The curve has only powers of two, and is flat once the problem cannot be divided further."""
    below = min(2 ** int(math.log2(ranks)), max(curve))
    step: float = (curve.get(2 * below, curve[below]) / curve[below]) ** math.log2(ranks / below)
    return curve[below] * step


def miss_at(curve: dict[int, float], point: Point) -> float:
    ratio = seconds_on(curve, point.ranks) / point.seconds
    return max(ratio, 1 / ratio)


def flaw_of(fit: Result, points: list[Point]) -> str | None:
    """Why the model cannot even be compared with these points."""
    if fit["binding"]["oversubscribed"]:
        return "its ranks had to share cores when it was fitted"
    if fit["nodes"] == 1:
        return "it was fitted on one node, and so has not seen a network"
    if len(points) < 2:
        return "there are too few measurements to check it against"
    if any(point.is_noisy for point in points):
        return "the runs vary too much to check it against"
    return None


def contradiction_of(fit: Result, curve: dict[int, float], points: list[Point]) -> str | None:
    worst = max(points, key=lambda point: miss_at(curve, point))
    if miss_at(curve, worst) > LARGEST_MISS:
        return (
            f"it gives {rounded(seconds_on(curve, worst.ranks))} s on "
            f"{counted(worst.ranks, 'rank')}, where the runs took {rounded(worst.seconds)} s"
        )
    # The model names powers of two, so it claims nothing between one of them and the next.
    efficient, fastest = fit["efficient_ranks"], fit["fastest_ranks"]
    for point in points[1:]:
        is_good = point.efficiency >= GOOD_EFFICIENCY
        if point.ranks >= 2 * efficient if is_good else point.ranks <= efficient:
            return (
                f"it disagrees with the {point.efficiency:.0%} efficiency on {point.ranks:,} ranks"
            )
    for fewer, more in itertools.pairwise(points):
        has_gained = more.seconds < fewer.seconds
        if fewer.ranks >= fastest if has_gained else more.ranks <= fastest:
            return f"it is wrong about which of {fewer.ranks:,} and {more.ranks:,} ranks is faster"
    return None


def forecast_of(findings: Findings) -> Forecast | None:
    """None if the model does not know the study's task."""
    fit, points = findings.fit, findings.fair_points
    if not fit or not findings.points:
        return None
    result = findings.result_of(findings.points[0])
    if findings.study.task == "gemm" and not result["m"] == result["n"] == result["k"]:
        return None
    steps = max(result.get("iterations", 1), 1)
    curve = {each["ranks"]: each["seconds"] * steps for each in fit["predictions"]}
    if reason := flaw_of(fit, points) or contradiction_of(fit, curve, points):
        return Forecast(f"The cost model's prediction is left out, because {reason}.", {})
    miss = max(miss_at(curve, point) for point in points) - 1
    text = (
        f"The cost model, fitted on {fit['ranks']:,} ranks of {fit['nodes']:,} nodes, is within "
        f"{miss:.0%} of these times. It predicts at least {GOOD_EFFICIENCY:.0%} efficiency up to "
        f"{counted(fit['efficient_ranks'], 'rank')}, and the least time on "
        f"{fit['fastest_ranks']:,}."
    )
    if fit["fastest_ranks"] > points[-1].ranks:
        text += f" Beyond {points[-1].ranks:,} ranks that is an extrapolation."
    return Forecast(text, curve)
