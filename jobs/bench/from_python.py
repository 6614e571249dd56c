"""from_python.py BUILD SYSTEM times foxgrid.solve beside the command's set-up and solve.

Each is a fresh process with all the cores, and has read the system before its time starts.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

ROUNDS = 21
SCRIPT = """
import sys, time, foxgrid
A, b = foxgrid.read(sys.argv[1]), foxgrid.read(sys.argv[1], part="rhs")
start = time.perf_counter()
x = foxgrid.solve(A, b)
print(time.perf_counter() - start)
assert ((b - A @ x) ** 2).sum() <= 1e-16 * (b**2).sum()
"""


def main(build: Path, system: Path) -> None:
    times = []
    for _ in range(1 + ROUNDS):
        report = subprocess.check_output(
            [build / "bin/foxgrid", "solve", system, "--json"], stderr=subprocess.DEVNULL
        )
        phases = json.loads(report)["seconds"]
        printed = subprocess.check_output(
            [sys.executable, "-c", SCRIPT, system],
            env=os.environ | {"PYTHONPATH": str(build / "python")},
        )
        times.append((phases["setup"] + phases["compute"], float(printed)))
    costs = sorted(ours / theirs - 1 for theirs, ours in times[1:])
    theirs, ours = map(statistics.median, zip(*times[1:], strict=True))
    print(
        f"Set-up and solve from Python, {system.stem}",
        f"{ours:.3g} s",
        f"The command, {theirs:.3g} s",
        *("cost", statistics.median(costs), costs[ROUNDS // 4], costs[-1 - ROUNDS // 4], 0.15),
        sep="\t",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
