"""The pictures. Only this module needs matplotlib."""

import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    PercentFormatter,
)
from measures import Findings, Point

BLUE, ORANGE, GREEN, GREY = "#1f6fb4", "#e08214", "#2a9d62", "#8a8a8a"
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "grid.color": "#e6e6e6",
}
matplotlib.rcParams.update(STYLE)


def draw_series(axes: Any, points: list[Point], value: Callable[[Point], float | None]) -> None:
    """A point with more ranks than cores is hollow."""
    known = [point for point in points if value(point) is not None]
    label = "simulated" if points[0].simulated else "measured"
    fair = [point for point in known if not point.oversubscribed]
    axes.plot([p.ranks for p in known], [value(p) for p in known], ":", color=BLUE)
    axes.plot([p.ranks for p in fair], [value(p) for p in fair], "o-", color=BLUE, label=label)
    if crowded := [point for point in known if point.oversubscribed]:
        ranks, values = [p.ranks for p in crowded], [value(p) for p in crowded]
        axes.plot(ranks, values, "o", color=BLUE, mfc="white", label="more ranks than cores")
    ticks = [point.ranks for point in points]
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_xlim(ticks[0] / 1.3, ticks[-1] * 1.3)
    axes.minorticks_off()
    axes.grid(True)


def use_log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 4 * low:
        middle = math.sqrt(low * high)
        axes.set_ylim(middle / 2, middle * 2)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def draw_time(axes: Any, findings: Findings) -> None:
    points = findings.points
    ranks = [point.ranks for point in points]
    axes.plot(ranks, [point.ideal_seconds for point in points], "--", color=GREY, label="ideal")
    if findings.model:
        curve = {p: s for p, s in findings.model.seconds.items() if ranks[0] <= p <= ranks[-1]}
        axes.plot(list(curve), list(curve.values()), "-.", color=ORANGE, label="model")
    least, most = [p.least_seconds for p in points], [p.most_seconds for p in points]
    axes.vlines(ranks, least, most, color=BLUE)
    draw_series(axes, points, lambda point: point.seconds)
    use_log_scale(axes)
    axes.set_title("Time, in seconds")
    axes.legend(loc="lower left" if findings.study.kind == "strong" else "upper left")


def draw_speedup(axes: Any, findings: Findings) -> None:
    ranks = [point.ranks for point in findings.points]
    axes.plot(ranks, [count / ranks[0] for count in ranks], "--", color=GREY)
    draw_series(axes, findings.points, lambda point: point.speedup)
    use_log_scale(axes)
    name = "Speed-up" if findings.study.kind == "strong" else "Scaled speed-up"
    axes.set_title(f"{name} over {ranks[0]} rank{'s' * (ranks[0] > 1)}")


def draw_share(
    axes: Any, points: list[Point], title: str, value: Callable[[Point], float | None], ideal: float
) -> None:
    axes.axhline(ideal, linestyle="--", color=GREY)
    draw_series(axes, points, value)
    known = [share for point in points if (share := value(point)) is not None]
    top = 1.1 * max(ideal, 0.1, *known)
    axes.set_ylim(-0.03 * top, top)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title(title)
    if not known:
        axes.text(0.5, 0.5, "not known for these runs", ha="center", transform=axes.transAxes)


def draw_split(axes: Any, points: list[Point]) -> None:
    labels = [str(point.ranks) for point in points]
    bottom = [0.0] * len(points)
    for name, colour in (("compute", BLUE), ("communication", ORANGE), ("waiting", GREEN)):
        shares = [getattr(point, f"{name}_share") for point in points]
        axes.bar(labels, shares, bottom=bottom, color=colour, label=name, width=0.7)
        bottom = [below + share for below, share in zip(bottom, shares, strict=True)]
    if crowded := [str(point.ranks) for point in points if point.oversubscribed]:
        axes.bar(crowded, 1, fill=False, hatch="//", edgecolor="white", linewidth=0, width=0.7)
    axes.set_ylim(0, 1.16)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title("Where the time goes")
    axes.legend(ncol=3, loc="upper center", borderpad=0, columnspacing=0.8, handlelength=0.8)


def study_figure(findings: Findings) -> Figure:
    study, points = findings.study, findings.points
    figure = Figure(figsize=(10.5, 5.8), layout="constrained")
    top, bottom = figure.subplots(2, 3)
    draw_time(top[0], findings)
    draw_speedup(top[1], findings)
    draw_share(top[2], points, "Efficiency", lambda point: point.efficiency, 1)
    draw_split(bottom[0], points)
    draw_share(bottom[1], points, "Load imbalance", lambda point: point.imbalance, 0)
    limit = "the local BLAS's rate" if study.task == "gemm" else "memory bandwidth"
    draw_share(bottom[2], points, f"Share of {limit}", lambda point: point.limit_share, 1)
    for axes in bottom:
        axes.set_xlabel("ranks")
    command = " ".join(study.arguments(study.ranks[0]) if study.kind == "strong" else study.command)
    label = "SIMULATED " if points[0].simulated else ""
    figure.suptitle(f"{label}{study.kind} scaling: {command}".replace("$", r"\$"), fontsize=11)
    return figure


def history_figure(curves: dict[str, list[tuple[int, float]]]) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        iterations = [iteration for iteration, _ in curve]
        # A logarithmic axis has no place for a residual of 0, Inf or NaN.
        residuals = [value if 0 < value < math.inf else math.nan for _, value in curve]
        axes.plot(iterations, residuals, marker="." if len(curve) < 60 else "", label=label)
    axes.set(yscale="log", xlabel="iteration", ylabel="relative residual")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(True)
    if len(curves) <= 12:
        axes.legend()
    return figure


def rendered(figure: Figure, file_format: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=90)
    return picture.getvalue()
