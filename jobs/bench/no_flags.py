"""no_flags.py FOXGRID MATRIX... times a solve with no flags beside each other choice of them."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

CHOICES = [
    "",
    *(f"--precond {name}" for name in ("none", "jacobi", "block-jacobi", "ssor", "amg", "direct")),
    "--method cholesky",
]
ROUNDS = 5


def milliseconds(command: list[str]) -> float:
    """Of set-up and solve on one thread. A run that fails or takes over 1.5 s is out."""
    try:
        words = [*command, "--json", "--threads", "1"]
        done = subprocess.run(words, capture_output=True, check=True, timeout=1.5)
    except subprocess.SubprocessError:
        return float("inf")
    seconds = json.loads(done.stdout)["seconds"]
    return 1000 * float(seconds["setup"] + seconds["compute"])


def main(foxgrid: str, *matrices: str) -> None:
    print("| Matrix | No flags, ms | Best flags | Their ms |\n|---|---|---|---|")
    for matrix in matrices:
        times: dict[str, list[float]] = {flags: [] for flags in CHOICES}
        for _ in range(ROUNDS):
            for flags, taken in times.items():
                taken.append(milliseconds([foxgrid, "solve", matrix, *flags.split()]))
            # Only those that could be the best go on.
            limit = 2 * min(min(taken) for taken in times.values())
            times = {f: taken for f, taken in times.items() if not f or min(taken) <= limit}
        medians = {flags: statistics.median(taken) for flags, taken in times.items()}
        best = min(medians, key=medians.__getitem__)
        name = Path(matrix).name.split(".")[0]
        print(f"| {name} | {medians['']:.0f} | {best or 'No flags'} | {medians[best]:.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
