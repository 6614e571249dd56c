"""direct.py BIN FOLDER RANKS times sparse factorizations beside MUMPS and CHOLMOD.

FOLDER has symmetric systems in PETSc's binary format. One named stokes is indefinite.
"""

import mmap
import os
import statistics
import subprocess
import sys
from pathlib import Path

ROUNDS = int(os.environ.get("ROUNDS", "5"))
NAMES = "shell", "rubber_p2", "solid_p2", "stokes"
MUMPS = "-pc_factor_mat_solver_type mumps -mat_mumps_icntl_7 "


def warm_memory(size: int = 3 << 29) -> None:
    """A virtual machine may have to fetch free pages from its host, which would slow one job."""
    with mmap.mmap(-1, size - size % mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_HUGEPAGE)
        pages[:: mmap.PAGESIZE] = bytes(len(pages) // mmap.PAGESIZE)


def measure(command: list[str], threads: int = 1) -> tuple[float, float]:
    """Seconds and bytes."""
    warm_memory()
    counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    done = subprocess.run(command, check=True, capture_output=True, env=os.environ | counts)
    seconds, size = map(float, done.stdout.split())
    return seconds, size


def compare(program: Path, system: Path, ranks: int) -> None:
    is_definite = system.stem != "stokes"

    def job(count: int, solver: str, *binding: str) -> list[str]:
        words = ["mpirun", *binding, "-n", str(count), str(program), str(system), solver]
        return words if is_definite else [*words, "indefinite"]

    jobs = {
        "foxgrid": (job(ranks, "foxgrid"), 1),
        "foxgrid on one rank": (job(1, "foxgrid"), 1),
        "MUMPS with Scotch": (job(ranks, MUMPS + "3"), 1),
        "MUMPS with PORD": (job(ranks, MUMPS + "4"), 1),
    }
    if is_definite:
        jobs["CHOLMOD"] = job(1, "-pc_factor_mat_solver_type cholmod", "--bind-to", "none"), ranks
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, (command, threads) in jobs.items():
            runs[name].append(measure(command, threads))

    def cell(name: str) -> str:
        seconds = statistics.median(run[0] for run in runs[name])
        size = statistics.median(run[1] for run in runs[name])
        return f"{seconds:.3g} s, {size / 1e6:.0f} MB"

    for name in list(jobs)[1:]:
        pairs = zip(runs[name], runs["foxgrid"], strict=True)
        ratios = sorted(theirs / ours for (theirs, _), (ours, _) in pairs)
        print(
            f"Sparse factorization and solve, {system.stem}",
            cell("foxgrid"),
            f"{name}, {cell(name)}",
            *("speedup", statistics.median(ratios), ratios[ROUNDS // 4], ratios[-1 - ROUNDS // 4]),
            1.6 if name.startswith("foxgrid") else 1.5,
            sep="\t",
            flush=True,
        )


if __name__ == "__main__":
    for stem in NAMES:
        compare(
            Path(sys.argv[1], "bench_factor"), Path(sys.argv[2], f"{stem}.petsc"), int(sys.argv[3])
        )
