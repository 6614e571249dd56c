"""The report: a CSV file, and one HTML file that needs no other."""

import base64
import csv
import html
import io
from collections.abc import Callable
from dataclasses import astuple, fields

from measures import Findings, Point, verdict

CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 66em; margin: 2em auto;
       padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc }
img { max-width: 100% }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 0.25em 0.7em; text-align: right; border-bottom: 1px solid #e3e3e3 }
.caution { background: #fff3d6; padding: 0.4em 0.8em }
"""

METHOD = """Times are medians of the compute phase on its slowest rank, and bars span the runs.
Ideally each rank keeps the rate of the first point. <i>Compute</i> is the mean time outside waits
for MPI. <i>Communication</i> is what even the busiest rank spends in them, and <i>waiting</i> is
the rest. <i>Imbalance</i> is how much longer than the mean that rank computes."""

COLUMNS: dict[str, Callable[[Point], str]] = {
    "Ranks": lambda p: f"{p.ranks}{'*' * p.oversubscribed}",
    "Nodes": lambda p: str(p.nodes),
    "Size": lambda p: f"{p.size:,}" if p.size else "",
    "Runs": lambda p: str(p.runs),
    "Seconds": lambda p: f"{p.seconds:.3g}",
    "Spread": lambda p: f"{(p.most_seconds - p.least_seconds) / p.seconds:.0%}",
    "Set-up, s": lambda p: f"{p.setup_seconds:.2g}",
    "Speed-up": lambda p: f"{p.speedup:.2f}",
    "Efficiency": lambda p: f"{p.efficiency:.0%}",
    "Compute": lambda p: f"{p.compute_share:.0%}",
    "Communication": lambda p: f"{p.communication_share:.0%}",
    "Waiting": lambda p: f"{p.waiting_share:.0%}",
    "Imbalance": lambda p: f"{p.imbalance:.0%}",
    "Of limit": lambda p: "" if p.limit_share is None else f"{p.limit_share:.0%}",
}


def as_csv(studies: list[Findings]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Point))
    writer.writerows(astuple(point) for findings in studies for point in findings.points)
    return text.getvalue()


def cautions(findings: Findings) -> list[str]:
    study, points = findings.study, findings.points
    found = []
    if any(point.simulated for point in points):
        found.append("These figures are simulated by SimGrid. They were not measured on a cluster.")
    if any(point.oversubscribed for point in points):
        found.append("Points marked * had more ranks or threads than cores, so they cannot scale.")
    complete = {point.ranks for point in points if point.runs == study.repeats}
    if missing := [str(ranks) for ranks in study.ranks if ranks not in complete]:
        found.append(f"Runs are still missing for these rank counts: {', '.join(missing)}.")
    return found


def remarks(findings: Findings) -> list[str]:
    found = []
    if model := findings.model:
        found.append(
            f"The model, fitted on {model.fitted_on} ranks, predicts the least time on "
            f"{model.fastest_ranks:,}, and an efficiency of 70% up to {model.efficient_ranks:,}."
        )
    checksums = [point.checksum for point in findings.points if point.checksum]
    if findings.study.kind == "strong" and len(checksums) > 1:
        same = len(set(checksums)) == 1
        found.append(
            f"The result's bits {'are the same on' if same else 'differ among'} these counts."
        )
    return found


def table(points: list[Point]) -> str:
    head = "".join(f"<th>{name}</th>" for name in COLUMNS)
    rows = ["".join(f"<td>{cell(point)}</td>" for cell in COLUMNS.values()) for point in points]
    return "<table>" + "\n".join(f"<tr>{row}</tr>" for row in [head, *rows]) + "</table>"


def section(findings: Findings, svg: bytes | None) -> str:
    study = findings.study
    parts = [
        f"<h2>{html.escape(study.name)}</h2>",
        f"<p>A {study.kind} study of <code>foxgrid {html.escape(' '.join(study.command))}</code>, "
        f"with {study.threads} thread{'s' * (study.threads > 1)} a rank.</p>",
        *(f'<p class="caution">{text}</p>' for text in cautions(findings)),
    ]
    if findings.points:
        parts.append(f"<p><b>{verdict(findings)}</b> {' '.join(remarks(findings))}</p>")
        if svg:
            source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            parts.append(f'<img alt="Plots of the table below" src="{source}">')
        parts.append(table(findings.points))
    return "\n".join(parts)


def as_html(title: str, studies: list[Findings], pictures: dict[str, bytes]) -> str:
    title = html.escape(f"foxgrid scaling: {title}")
    sections = "\n".join(section(each, pictures.get(each.study.name)) for each in studies)
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>\n'
        f"<style>{CSS}</style></head>\n<body><h1>{title}</h1>\n<p>{METHOD}</p>\n{sections}\n"
        "</body></html>\n"
    )
