"""The report's tables, as plain text."""

import csv
import io
from collections.abc import Callable
from dataclasses import astuple, fields

from measures import Findings, Point
from runs import Result
from titles import problem_size
from units import in_bytes, rounded

Columns = dict[str, Callable[[Point], str]]
Table = list[list[str]]  # the first row has the headings


def as_csv(studies: list[Findings]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Point))
    writer.writerows(astuple(point) for findings in studies for point in findings.points)
    return text.getvalue()


def table_of(points: list[Point], columns: Columns) -> Table:
    """A column that no point has a value for is left out."""
    columns = {"Ranks": lambda p: f"{p.ranks:,}{'*' * p.oversubscribed}"} | columns
    columns = {name: cell for name, cell in columns.items() if any(map(cell, points))}
    return [list(columns), *([cell(point) for cell in columns.values()] for point in points)]


def cost_table(findings: Findings) -> Table:
    def phase(seconds: float) -> str:
        return "" if findings.study.is_benchmark or seconds < 1e-5 else rounded(seconds)

    columns: Columns = {
        "Nodes": lambda p: f"{p.nodes:,}",
        "Problem": lambda p: problem_size(findings, p),
        "Nonzeros": lambda p: "" if p.nonzeros is None else f"{p.nonzeros:,}",
        "Iterations": lambda p: "" if p.iterations is None else f"{p.iterations:,}",
        "Input (s)": lambda p: phase(p.read_seconds),
        "Set-up (s)": lambda p: phase(p.setup_seconds),
        "Compute (s)": lambda p: rounded(p.seconds),
        "Output (s)": lambda p: phase(p.write_seconds),
        "Whole run (s)": lambda p: phase(p.total_seconds),
        "Memory per rank": lambda p: in_bytes(p.peak_memory_bytes) if p.peak_memory_bytes else "",
        "Core-hours": lambda p: rounded(p.core_hours),
    }
    return table_of(findings.points, columns)


def scaling_table(findings: Findings) -> Table:
    limit = "Of the BLAS's speed" if findings.study.task == "gemm" else "Of a copy's speed"
    columns: Columns = {
        "Runs": lambda p: str(p.runs),
        "Spread": lambda p: f"{p.spread:.0%}" if p.runs > 1 else "",
        "Speed-up": lambda p: f"{p.speedup:.2f}",
        "Efficiency": lambda p: f"{p.efficiency:.0%}",
        "Computing": lambda p: f"{p.compute_share:.0%}",
        "Communicating": lambda p: f"{p.communication_share:.0%}",
        "Waiting": lambda p: f"{p.waiting_share:.0%}",
        "Imbalance": lambda p: f"{p.imbalance:.0%}",
        "Received per rank": lambda p: (
            in_bytes(size) if (size := p.bytes_received_per_rank) else ""
        ),
        limit: lambda p: "" if p.limit_share is None else f"{p.limit_share:.0%}",
    }
    return table_of(findings.points, columns)


def facts(studies: list[Findings]) -> dict[str, str]:
    """What the runs were made with. It comes from them, as the report may be made elsewhere."""
    results: list[Result] = [r for each in studies for runs in each.results.values() for r in runs]
    if not results:
        return {}

    def values(key: str) -> str:
        return "; ".join(dict.fromkeys(run[key] for run in results if key in run))

    def required(key: str) -> str:
        is_complete = all(key in run for run in results)
        lack = "not recorded by the older runs" if values(key) else "not recorded"
        return values(key) if is_complete else "; ".join(filter(None, [values(key), lack]))

    days = sorted({run["date"][:10] for run in results if "date" in run})
    points = [point for each in studies for point in each.points if not point.simulated]
    clusters = {each.study.cluster.name for each in studies if each.study.cluster and each.points}
    found = {
        "Program": f"foxgrid {required('version')}",
        "CPU": required("cpu"),
        "GPU": values("gpu_model"),
        "Instruction set": values("simd"),
        "Most nodes": f"{max(point.nodes for point in points):,}" if points else "",
        "Simulated cluster": ", ".join(sorted(clusters)),
        "MPI": required("mpi"),
        "BLAS": values("blas"),
        "Date of the runs": " to ".join(dict.fromkeys(days[:1] + days[-1:])) or "not recorded",
    }
    return {name: value for name, value in found.items() if value}
