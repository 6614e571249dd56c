"""table.py PICTURE reads the benchmarks' rows, prints them as Markdown, and draws their targets."""

import sys
from dataclasses import dataclass

from matplotlib.figure import Figure

TIMES = "\N{MULTIPLICATION SIGN}"
MET, MISSED = "#1f6fb4", "#e08214"


@dataclass
class Row:
    task: str
    ours: str
    peer: str
    measure: str
    median: float
    low: float
    high: float
    target: float

    def text(self, value: float) -> str:
        if self.measure == "speedup":
            return f"{value:.2f}{TIMES}"
        return f"{value:.0%}" if self.measure == "share" else f"{value:+.1%}"

    def attainment(self, value: float) -> float:
        """Speed, as a multiple of the speed that the target asks for."""
        return (1 + self.target) / (1 + value) if self.measure == "cost" else value / self.target

    def is_met(self) -> bool:
        return self.attainment(self.median) >= 1

    def markdown(self) -> str:
        spread = f"{self.text(self.low)} to {self.text(self.high)}"
        cells = self.task, self.ours, self.peer, self.text(self.median), spread
        return f"| {' | '.join(cells)} |"


def draw(rows: list[Row], path: str) -> None:
    figure = Figure(figsize=(9, 0.9 + 0.21 * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    for place, row in enumerate(rows):
        axes.barh(place, row.attainment(row.median), color=MET if row.is_met() else MISSED)
        axes.plot([row.attainment(row.low), row.attainment(row.high)], [place] * 2, "k", lw=0.8)
        axes.text(0.02, place, row.text(row.median), color="white", fontsize=8, va="center")
    axes.axvline(1, color="black", linestyle=":")
    tasks = [row.task for row in rows]
    labels = [
        f"{row.task}, {row.peer.split(',')[0]}" if tasks.count(row.task) > 1 else row.task
        for row in rows
    ]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel("Speed over the target's. Orange is a miss.", fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def main(picture: str) -> None:
    rows = []
    for line in sys.stdin:
        print(line, end="", file=sys.stderr)
        if len(cells := line.rstrip("\n").split("\t")) == 8:
            rows.append(Row(cells[0], cells[1], cells[2], cells[3], *map(float, cells[4:])))
        else:
            print(line, end="")
    if not rows:
        return
    print("\n| Task | foxgrid | Beside | Result | Quartiles |\n|---|---|---|---|---|")
    print(*(row.markdown() for row in rows), sep="\n")
    draw([row for row in rows if row.target], picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
