"""busy_node.py FOXGRID [ROUNDS] times the default threads and one thread, beside busy loops."""

import contextlib
import json
import os
import statistics
import subprocess
import sys

SYSTEMS = ["gen:poisson3d:20", "gen:poisson3d:40", "gen:poisson3d:80"]
CHOICES: list[list[str]] = [["--threads", "1"], []]


def solve(command: list[str]) -> tuple[float, str]:
    """The milliseconds of set-up and solve, and the solution's checksum."""
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return 1000 * (report["seconds"]["setup"] + report["seconds"]["compute"]), report["checksum"]


def compare(foxgrid: str, system: str, rounds: int) -> list[float]:
    """The mean for each choice, since stalls are rare but long."""
    command = [foxgrid, "solve", system, "--json", "--device", "cpu"]
    runs = [[solve([*command, *flags]) for flags in CHOICES] for _ in range(rounds)]
    if len({checksum for run in runs for _, checksum in run}) != 1:
        sys.exit(f"the solutions of {system} differ")
    return [statistics.mean(run[i][0] for run in runs) for i in range(len(CHOICES))]


def main(foxgrid: str, rounds: str = "9") -> None:
    print("| System | Busy loops | One thread, ms | Default, ms | Ratio |\n|---|---|---|---|---|")
    for count in sorted({0, 1, len(os.sched_getaffinity(0))}):
        with contextlib.ExitStack() as loops:
            for _ in range(count):
                loop = loops.enter_context(
                    subprocess.Popen([sys.executable, "-c", "while 1: pass"])
                )
                loops.callback(loop.kill)
            for system in SYSTEMS:
                one, default = compare(foxgrid, system, int(rounds))
                print(f"| {system} | {count} | {one:.1f} | {default:.1f} | {default / one:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
