"""The report as one HTML file that needs no other. Text enters it only through `text`."""

import base64
import html
import shlex

from measures import WIDEST_SPREAD, Findings
from tables import Table, cost_table, facts, scaling_table
from titles import report_title, study_title
from units import counted
from verdict import cautions, remarks, verdict

CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 66em; margin: 2em auto;
       padding: 0 1em; overflow-wrap: break-word }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc; font-size: 1.3em }
h3 { margin-bottom: 0.3em; font-size: 1em }
h2, h3 { break-after: avoid }
img { width: 100% }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.2em 1.5em }
dt { font-weight: bold }
dd { margin: 0 }
.table { overflow-x: auto; break-inside: avoid }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 0.25em 0.6em; text-align: right; border-bottom: 1px solid #e3e3e3 }
td { white-space: nowrap }
.verdict { font-weight: bold }
.caution { background: #fff3d6; padding: 0.4em 0.8em; margin: 0.3em 0 }
@media print { body { font-size: 10pt; margin: 0 } table { font-size: 7.5pt } }
"""

METHOD = {
    "Times": "Each is the median over the runs, on the slowest rank. The whole run starts once MPI "
    "has started. In a simulation it is the sum of the phases, and in a benchmark of a kernel it "
    "is one pass of the kernel.",
    "Spread": "The longest compute phase less the shortest, over the median. The bars in the plots "
    f"span the same range. Above {WIDEST_SPREAD:.0%}, no conclusion is drawn from the point.",
    "Efficiency": "The work that a rank does in a second of the compute phase, as a share of that "
    "on the fewest ranks. Work is flops, nonzeros times iterations, or items. In the efficiency of "
    "the whole run, more iterations count as a loss.",
    "Core-hours": "Ranks times threads times the whole run. A centre that charges for whole nodes "
    "charges for their idle cores too.",
    "Memory": "The peak resident memory of the largest rank, on the host. A simulation has none.",
    "Where the time goes": "Computing is the mean time outside waits for MPI. Communicating is "
    "what even the busiest rank spends in those waits, and waiting is the rest.",
    "Imbalance": "How much longer than the mean the busiest rank computes.",
}


def text(tag: str, content: str, style: str = "") -> str:
    opening = f'{tag} class="{style}"' if style else tag
    return f"<{opening}>{html.escape(content, quote=False)}</{tag}>"


def definitions(terms: dict[str, str]) -> str:
    rows = (text("dt", term) + text("dd", meaning) for term, meaning in terms.items())
    return "<dl>" + "\n".join(rows) + "</dl>"


def table(title: str, cells: Table) -> str:
    rows = ["".join(text("td" if i else "th", cell) for cell in row) for i, row in enumerate(cells)]
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f'{text("h3", title)}<div class="table"><table>{body}</table></div>'


def section(findings: Findings, svg: bytes | None) -> str:
    study = findings.study
    command = shlex.join(["foxgrid", *study.arguments(study.ranks[0])])
    setting = f", with {counted(study.threads, 'thread')} a rank."
    if study.kind == "weak":
        setting += " The problem grows with the ranks, as the first table shows."
    if study.cluster:
        setting += f" The cluster is that of {study.cluster.name}."
    parts = [
        text("h2", study_title(findings)),
        f"<p>{text('span', f'The study {study.name} runs')} {text('code', command)}"
        f"{text('span', setting)}</p>",
        *(text("p", caution, "caution") for caution in cautions(findings)),
    ]
    if findings.points:
        parts.append(text("p", verdict(findings), "verdict"))
        parts += [text("p", remark) for remark in remarks(findings)]
        if svg:
            source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            parts.append(f'<img alt="Plots of the tables below" src="{source}">')
        parts.append(table("What one run costs", cost_table(findings)))
        parts.append(table("How the compute phase scales", scaling_table(findings)))
    return "\n".join(parts)


def as_html(studies: list[Findings], pictures: dict[str, bytes]) -> str:
    title = report_title(studies)
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{text('title', title)}<style>{CSS}</style></head><body>",
        text("h1", title),
        definitions(facts(studies)),
        *(section(each, pictures.get(each.study.name)) for each in studies),
        text("h2", "How the figures are defined"),
        definitions(METHOD),
        "</body></html>\n",
    ]
    return "\n".join(parts)
