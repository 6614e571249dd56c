"""file_to_solution.py BIN FOLDER RANKS times whole jobs, from mpirun to the saved solution."""

import statistics
import subprocess
import sys
import time
from array import array
from pathlib import Path

ROUNDS = 7


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def petsc_vector(path: Path) -> "array[float]":
    values = array("d", path.read_bytes()[8:])
    if sys.byteorder == "little":
        values.byteswap()
    return values


def main(programs: Path, folder: Path, ranks: str) -> None:
    system, text, load = (folder / f"diffusion100.{end}" for end in ("petsc", "mtx", "b.mtx"))
    foxgrid = ["mpirun", "-n", ranks, str(programs / "foxgrid")]
    if not load.exists():
        seconds([*foxgrid, "convert", str(system), str(text)])
        # The load is the last vector in the file.
        (folder / "b.petsc").write_bytes(system.read_bytes()[-8 - 8 * 100**3 :])
        seconds([*foxgrid, "convert", str(folder / "b.petsc"), str(load)])
    solve = [*foxgrid, "solve", "--quiet"]
    solutions = [folder / f"x{i}.petsc" for i in range(3)]
    jobs = [
        [*foxgrid[:3], str(programs / "petsc_solve"), str(system), str(solutions[0])],
        [*solve, str(system), "-o", str(solutions[1])],
        [*solve, str(text), "--rhs", str(load), "-o", str(solutions[2])],
    ]
    rounds = [[seconds(job) for job in jobs] for _ in range(1 + ROUNDS)][1:]
    theirs, *ours = zip(*rounds, strict=True)
    reference = petsc_vector(solutions[0])
    kinds = "PETSc's file", "Matrix Market text"
    for kind, times, solution in zip(kinds, ours, solutions[1:], strict=True):
        error = max(abs(a - b) for a, b in zip(petsc_vector(solution), reference, strict=True))
        if not error < 1e-5 * max(abs(value) for value in reference):
            sys.exit("failed: agreement with PETSc's x")
        ratios = sorted(peer / own for peer, own in zip(theirs, times, strict=True))
        print(
            f"File to solution, diffusion, 1 M rows, from {kind}",
            f"{statistics.median(times):.3g} s",
            f"PETSc with BoomerAMG, from its file, {statistics.median(theirs):.3g} s",
            *(
                "speedup",
                statistics.median(ratios),
                ratios[ROUNDS // 4],
                ratios[-1 - ROUNDS // 4],
                2,
            ),
            sep="\t",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
