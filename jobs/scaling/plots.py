"""The pictures. Only this module needs matplotlib."""

import io
import math
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib
from forecast import forecast_of
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    PercentFormatter,
)
from measures import Findings, Point
from units import counted

BLUE, ORANGE, GREEN, PURPLE, GREY = "#1f6fb4", "#e08214", "#2a9d62", "#8058a8", "#8a8a8a"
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
    "lines.markersize": 4.5,
}
matplotlib.rcParams.update(STYLE)

Value = Callable[[Point], float | None]


def literal(text: str) -> str:
    """Matplotlib would read what is between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def rank_labels(points: list[Point]) -> list[str]:
    return [f"{point.ranks}{'*' * point.oversubscribed}" for point in points]


def label_ranks(axes: Any, places: list[int], points: list[Point]) -> None:
    axes.set_xticks(places, rank_labels(points), rotation=90 if len(points) > 8 else 0)
    is_crowded = any(point.oversubscribed for point in points)
    axes.set_xlabel("ranks" + " (* more than the cores)" * is_crowded)


def draw_series(
    axes: Any, points: list[Point], value: Value, label: str = "", colour: str = BLUE
) -> None:
    """A point with more ranks than cores is hollow."""
    known = [point for point in points if value(point) is not None]
    fair = [point for point in known if not point.oversubscribed]
    axes.plot([p.ranks for p in known], [value(p) for p in known], "o:", color=colour, mfc="white")
    axes.plot([p.ranks for p in fair], [value(p) for p in fair], "o-", color=colour, label=label)
    axes.set_xscale("log", base=2)
    label_ranks(axes, [point.ranks for point in points], points)
    axes.set_xlim(points[0].ranks / 1.3, points[-1].ranks * 1.3)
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


def add_legend(axes: Any) -> None:
    """Below the plot, where it hides no data."""
    columns = 2 if len(axes.get_legend_handles_labels()[0]) == 4 else 3
    axes.legend(
        ncol=columns,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.22),
        columnspacing=1,
        handlelength=1.6,
    )


def draw_time(axes: Any, findings: Findings) -> None:
    points = findings.points
    ranks = [point.ranks for point in points]
    draw_series(axes, points, lambda point: point.seconds, "compute")
    axes.vlines(ranks, [p.least_seconds for p in points], [p.most_seconds for p in points], BLUE)
    if not findings.study.is_benchmark:
        draw_series(axes, points, lambda point: point.setup_seconds or None, "set-up", ORANGE)
        draw_series(axes, points, lambda point: point.total_seconds, "whole run", PURPLE)
    ideal = [point.ideal_seconds for point in points]
    axes.plot(ranks, ideal, "--", color=GREY, label="ideal compute")
    if (forecast := forecast_of(findings)) and forecast.seconds:
        curve = {p: s for p, s in forecast.seconds.items() if ranks[0] <= p <= ranks[-1]}
        axes.plot(list(curve), list(curve.values()), "-.", color=GREEN, label="cost model")
    use_log_scale(axes)
    axes.set(title="Time", ylabel="seconds")
    add_legend(axes)


def draw_speedup(axes: Any, findings: Findings) -> None:
    ranks = [point.ranks for point in findings.points]
    draw_series(axes, findings.points, lambda point: point.speedup, "compute")
    axes.plot(ranks, [count / ranks[0] for count in ranks], "--", color=GREY, label="ideal")
    use_log_scale(axes)
    name = "Speed-up" if findings.study.kind == "strong" else "Scaled speed-up"
    axes.yaxis.set_major_locator(LogLocator(base=2, numticks=10))
    axes.minorticks_off()
    axes.set_title(f"{name} over {counted(ranks[0], 'rank')}")
    add_legend(axes)


def use_percent_scale(axes: Any, ideal: float) -> None:
    axes.axhline(ideal, linestyle="--", color=GREY)
    top = 1.1 * max(ideal, 0.1, axes.dataLim.y1)
    axes.set_ylim(-0.03 * top, top)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def draw_efficiency(axes: Any, findings: Findings) -> None:
    draw_series(axes, findings.points, lambda point: point.efficiency, "compute")
    if not findings.study.is_benchmark:
        draw_series(axes, findings.points, lambda p: p.total_efficiency, "whole run", PURPLE)
    use_percent_scale(axes, 1)
    axes.set_title("Parallel efficiency")
    add_legend(axes)


def draw_stack(axes: Any, points: list[Point], parts: list[tuple[str, str, list[float]]]) -> None:
    places, bottom = list(range(len(points))), [0.0] * len(points)
    for name, colour, heights in parts:
        if any(heights):
            axes.bar(places, heights, bottom=bottom, color=colour, label=name, width=0.7)
            bottom = [below + height for below, height in zip(bottom, heights, strict=True)]
    crowded = [top * point.oversubscribed for top, point in zip(bottom, points, strict=True)]
    axes.bar(places, crowded, fill=False, hatch="//", edgecolor="white", linewidth=0, width=0.7)
    label_ranks(axes, places, points)
    add_legend(axes)


def draw_cost(axes: Any, findings: Findings) -> None:
    def core_hours(seconds: Callable[[Point], float]) -> list[float]:
        return [1000 * p.core_hours * seconds(p) / p.total_seconds for p in findings.points]

    def rest(point: Point) -> float:
        return max(0, point.total_seconds - point.seconds - point.setup_seconds)

    parts = [("compute", BLUE, core_hours(lambda point: point.seconds))]
    if not findings.study.is_benchmark:
        parts.append(("set-up", ORANGE, core_hours(lambda point: point.setup_seconds)))
        parts.append(("input and the rest", GREY, core_hours(rest)))
    draw_stack(axes, findings.points, parts)
    axes.set(title="Cost of 1,000 runs", ylabel="core-hours")


def draw_split(axes: Any, findings: Findings) -> None:
    points = findings.points
    parts = [
        ("computing", BLUE, [point.compute_share for point in points]),
        ("communicating", GREEN, [point.communication_share for point in points]),
        ("waiting", GREY, [point.waiting_share for point in points]),
    ]
    draw_stack(axes, points, parts)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title="Where the compute phase goes", ylim=(0, 1))


def draw_imbalance(axes: Any, findings: Findings) -> None:
    draw_series(axes, findings.points, lambda point: point.imbalance)
    use_percent_scale(axes, 0)
    axes.set_title("Load imbalance")


def draw_limit(axes: Any, findings: Findings) -> None:
    draw_series(axes, findings.points, lambda point: point.limit_share)
    use_percent_scale(axes, 1)
    limit = "the local BLAS" if findings.study.task == "gemm" else "a copy in memory"
    axes.set_title(f"Speed beside {limit}")


def draw_amount(axes: Any, points: list[Point], value: Value, title: str, unit: str) -> None:
    draw_series(axes, points, value)
    axes.set(title=title, ylabel=unit, ylim=(0, 1.1 * axes.dataLim.y1))


def draw_memory(axes: Any, findings: Findings) -> None:
    def mebibytes(point: Point) -> float | None:
        return point.peak_memory_bytes / 2**20 if point.peak_memory_bytes else None

    draw_amount(axes, findings.points, mebibytes, "Memory of the largest rank", "MiB")


def draw_traffic(axes: Any, findings: Findings) -> None:
    def mebibytes(point: Point) -> float:
        return (point.bytes_received_per_rank or 0) / 2**20

    draw_amount(axes, findings.points, mebibytes, "Data that a rank receives", "MiB")


def draw_iterations(axes: Any, findings: Findings) -> None:
    draw_amount(axes, findings.points, lambda point: point.iterations, "Iterations", "")


def study_figure(findings: Findings) -> Figure:
    points = findings.points
    optional = {
        draw_iterations: len({point.iterations for point in points}) > 1,
        draw_memory: any(point.peak_memory_bytes for point in points),
        draw_limit: any(point.limit_share for point in points),
        draw_imbalance: True,
        draw_traffic: any(point.bytes_received_per_rank for point in points),
    }
    panels = [draw_time, draw_speedup, draw_efficiency, draw_cost, draw_split]
    panels += [draw for draw, has_data in optional.items() if has_data]
    rows = math.ceil(len(panels) / 3)
    figure = Figure(figsize=(10.5, 2.9 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, 3)
    for place, draw in enumerate(panels):
        draw(figure.add_subplot(grid[place]), findings)
    return figure


def add_title(figure: Figure, title: str) -> None:
    figure.suptitle(literal(textwrap.fill(title, 110)), fontsize=12)


def history_figure(curves: dict[str, list[tuple[int, float]]]) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for curve in curves.values():
        iterations = [iteration for iteration, _ in curve]
        # A logarithmic axis has no place for a residual of 0, Inf or NaN.
        residuals = [value if 0 < value < math.inf else math.nan for _, value in curve]
        axes.plot(iterations, residuals, marker="." if len(curve) < 60 else "")
    axes.set(yscale="log", xlabel="iteration", ylabel="relative residual")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(True)
    if len(curves) <= 12:
        # Matplotlib hides a label that starts with an underscore.
        axes.legend([f" {literal(label)}" for label in curves])
    return figure


def rendered(figure: Figure, file_format: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=90)
    return picture.getvalue()
