"""Times set-up plus solve beside the best of PETSc's solvers, and prints the table.

FOLDER has NAME.petsc, with A and then b, and for a structure the coordinates, as NAME.xyz.npy
and NAME.xyz.petsc. Each peer is tried once, and the fastest then takes turns with foxgrid.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from direct import MUMPS, warm_memory

SCALAR = "heat_p1", "heat_p2", "reservoir", "boundary_layer", "network"
STRUCTURES = "solid_p1", "solid_p2", "rubber_p2", "shell"
TIMES = "\N{MULTIPLICATION SIGN}"


def boomeramg(threshold: float, aggressive_levels: int, one_way: bool = False) -> str:
    settings = ["coarsen_type HMIS", "interp_type ext+i", "P_max 4"]
    settings += [f"strong_threshold {threshold}", f"agg_nl {aggressive_levels}"]
    if one_way:
        settings += ["no_CF", "relax_type_down l1-Gauss-Seidel"]
        settings += ["relax_type_up backward-l1-Gauss-Seidel"]
    return " -pc_hypre_boomeramg_".join(["-pc_type hypre", *settings])


FACTOR = f"-ksp_type preonly -ksp_norm_type none -pc_type cholesky {MUMPS}"
# A peer is stopped when it has lost, so the likely winners go first: these for a scalar problem,
# and the last for a structure.
PEERS = {
    "BoomerAMG (0.25, aggressive, one-way)": boomeramg(0.25, 1, one_way=True),
    "BoomerAMG (0.5, aggressive, one-way)": boomeramg(0.5, 1, one_way=True),
    "BoomerAMG (0.25, one-way)": boomeramg(0.25, 0, one_way=True),
    "BoomerAMG (0.5, aggressive)": boomeramg(0.5, 1),
    "BoomerAMG (0.25)": boomeramg(0.25, 0),
    "GAMG": "-pc_type gamg",
    "MUMPS (PORD)": FACTOR + "4",
    "MUMPS (Scotch)": FACTOR + "3",
}


@dataclass
class Run:
    solver: str
    seconds: float | None = None  # None if it failed or was stopped
    iterations: int = 0
    residual: float = 0


class System:
    def __init__(self, name: str, options: argparse.Namespace, solution: Path) -> None:
        self.name, self.solution, self.programs = name, solution, options.bin
        self.path = options.folder / f"{name}.petsc"
        self.launcher = ["mpirun", "-n", str(options.ranks)]
        # Rounding keeps every solver from 1e-8 on nearly incompressible material.
        self.rtol = 1e-7 if name == "rubber_p2" else 1e-8
        with self.path.open("rb") as file:
            _, self.rows, _, entries = np.fromfile(file, ">i4", 4).tolist()
            starts = np.append(0, np.fromfile(file, ">i4", self.rows).cumsum())
            columns = np.fromfile(file, ">i4", entries).astype(np.int32)
            values = np.fromfile(file, ">f8", entries).astype(np.longdouble)  # for the residual
            self.b = np.fromfile(file, ">f8", offset=8)
        self.a = scipy.sparse.csr_matrix((values, columns, starts))

    def output_of(self, program: str, *words: object) -> str | None:
        warm_memory(min(12 * self.path.stat().st_size, 1 << 31))
        command = [*self.launcher, self.programs / program, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, input="", check=False)
        return done.stdout if done.returncode == 0 else None

    def checked(self, solver: str, seconds: float, iterations: int) -> Run:
        """PETSc does not look at the true residual, so its solvers get a margin."""
        x = np.fromfile(self.solution, ">f8", offset=8).astype(float)
        self.solution.unlink()
        residual = float(np.linalg.norm(self.b - self.a @ x) / np.linalg.norm(self.b))
        is_right = residual <= self.rtol * (1.5 if solver == "foxgrid" else 100)
        return Run(solver, seconds if is_right else None, iterations, residual)

    def solve(self) -> Run:
        flags = ["--rtol", self.rtol, "-o", self.solution, "--json"]
        if self.name in STRUCTURES:
            flags += ["--coords", self.path.with_suffix(".xyz.npy")]
        if not (output := self.output_of("foxgrid", "solve", self.path, *flags)):
            return Run("foxgrid")
        report = json.loads(output)
        seconds = report["seconds"]["setup"] + report["seconds"]["compute"]
        run = self.checked("foxgrid", seconds, report["iterations"])
        run.solver = f"`{report['precond']}`"
        return run

    def solve_with(self, peer: str, most_seconds: float = 0) -> Run:
        flags = [*PEERS[peer].split(), "-ksp_rtol", self.rtol, "-most_seconds", most_seconds]
        if self.name in STRUCTURES:
            nodes = len(np.load(self.path.with_suffix(".xyz.npy")))
            flags += ["-matload_block_size", self.rows // nodes]
        if self.name in STRUCTURES and peer == "GAMG":
            flags += ["-coordinates", self.path.with_suffix(".xyz.petsc")]
        if not (output := self.output_of("petsc_solve", self.path, self.solution, *flags)):
            return Run(peer)
        seconds, iterations = output.split()
        return self.checked(peer, float(seconds), int(iterations))


class Results:
    """A line of JSON for each trial of a peer and for each round, so that a study can go on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.records = [json.loads(line) for line in lines]

    def add(self, system: System, **runs: Run) -> None:
        record = {"system": system.name, "rows": system.rows}
        self.records.append(record | {role: asdict(run) for role, run in runs.items()})
        with self.path.open("a") as file:
            for stream in file, sys.stderr:
                print(json.dumps(self.records[-1]), file=stream)

    def having(self, name: str, role: str) -> list[dict[str, Any]]:
        return [record for record in self.records if record["system"] == name and role in record]

    def best_trial(self, name: str) -> Run | None:
        runs = [Run(**record["trial"]) for record in self.having(name, "trial")]
        finished = sorted((run for run in runs if run.seconds), key=lambda run: run.seconds or 0)
        return finished[0] if finished else None


def screen(system: System, results: Results, peers: list[str]) -> None:
    tried = {record["trial"]["solver"] for record in results.having(system.name, "trial")}
    for peer in reversed(peers) if system.name in STRUCTURES else peers:
        if peer not in tried:
            best = results.best_trial(system.name)
            limit = 1.25 * best.seconds if best and best.seconds else 120
            results.add(system, trial=system.solve_with(peer, limit))


def race(system: System, results: Results, rounds: int) -> None:
    if not (best := results.best_trial(system.name)):
        sys.exit(f"failed: no peer solves {system.name}")
    for _ in range(rounds):
        ours, theirs = system.solve(), system.solve_with(best.solver)
        if not (ours.seconds and theirs.seconds):
            sys.exit(f"failed: {system.name}: {ours}, {theirs}")
        results.add(system, ours=ours, theirs=theirs)


def print_table(results: Results) -> None:
    def cell(runs: list[dict[str, Any]]) -> str:
        count = runs[-1]["iterations"]
        text = f"{runs[-1]['solver']}, {statistics.median(run['seconds'] for run in runs):.3g} s"
        return f"{text}, {count} iterations" if count > 1 else text

    print("| System | Rows | foxgrid | Best of PETSc | Result | Range |\n" + "|---" * 6 + "|")
    medians = []
    for name in SCALAR + STRUCTURES:
        if not (rounds := results.having(name, "ours")):
            continue
        ratios = [each["theirs"]["seconds"] / each["ours"]["seconds"] for each in rounds]
        medians.append(statistics.median(ratios))
        sides = " | ".join(cell([each[side] for each in rounds]) for side in ("ours", "theirs"))
        result = f"{medians[-1]:.2f}{TIMES} | {min(ratios):.2f}{TIMES} to {max(ratios):.2f}{TIMES}"
        print(f"| `{name}` | {rounds[0]['rows']:,} | {sides} | {result} |")
    if medians:
        mean = statistics.geometric_mean(medians)
        print(f"| Geometric mean of {len(medians)} | | | | {mean:.2f}{TIMES} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the folder of foxgrid and petsc_solve")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=SCALAR + STRUCTURES)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="0 only tries the peers")
    parser.add_argument("--peers", nargs="*", default=[""], help="try those with such names")
    parser.add_argument("--results", type=Path, help="a file to go on from, and to append to")
    options = parser.parse_intermixed_args()
    peers = [peer for peer in PEERS if any(part in peer for part in options.peers)]
    with tempfile.TemporaryDirectory() as scratch:
        results = Results(options.results or Path(scratch, "results"))
        for name in options.names:
            system = System(name, options, Path(scratch, "x.petsc"))
            screen(system, results, peers)
            race(system, results, options.rounds)
    print_table(results)


if __name__ == "__main__":
    main()
