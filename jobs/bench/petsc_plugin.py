"""petsc_plugin.py PLUGIN RANKS times two of PETSc's own examples, with GAMG and with the plug-in.

The time is that of KSPSetUp and KSPSolve in PETSc's own log, so it includes the plug-in's copy of
the matrix. EXAMPLES names only some, and ROUNDS sets the number of rounds.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from array import array
from pathlib import Path

from direct import warm_memory
from file_to_solution import petsc_vector

ROUNDS = int(os.environ.get("ROUNDS", "5"))
TEST = "-ksp_rtol 1e-8 -ksp_norm_type unpreconditioned -ksp_error_if_not_converged"
GRID = "-da_grid_x 80 -da_grid_y 80 -da_grid_z 80"
# The task, the example's options, and GAMG's.
EXAMPLES = {
    "ex45": ("7-point, 512,000 rows", GRID, "-ksp_type cg -pc_type gamg"),
    "ex56": ("elasticity, 526,848 rows", "-ne 55 -log_stages 0", "-ksp_type cg -pc_type gamg"),
}


def solver_seconds(log: Path) -> float:
    """Of the slowest rank, in the outermost events of the solver."""
    tree = ElementTree.parse(log)
    percents = [
        float(event.findtext("time/maxvalue") or event.findtext("time/value") or "nan")
        for event in tree.iterfind("petscroot/timertree/event")
        if event.findtext("name") in ("KSPSetUp", "PCSetUp", "KSPSolve")
    ]
    return sum(percents) / 100 * float(tree.findtext("petscroot/timertree/totaltime") or "nan")


def run(program: Path, ranks: int, options: str) -> tuple[float, "array[float]"]:
    outputs = "-log_view :log.xml:ascii_xml -ksp_view_solution binary:x"
    words = ["mpirun", "-n", str(ranks), str(program), *f"{options} {TEST} {outputs}".split()]
    warm_memory()
    subprocess.run(words, cwd=program.parent, check=True, stdout=subprocess.DEVNULL)
    return solver_seconds(program.parent / "log.xml"), petsc_vector(program.parent / "x")


def compare(program: Path, plugin: Path, ranks: int) -> None:
    task, problem, gamg = EXAMPLES[program.name]
    foxgrid = f"-dll_append {plugin} -ksp_type foxgrid -foxgrid_threads 1"
    times = []
    for _ in range(ROUNDS):
        theirs, reference = run(program, ranks, f"{problem} {gamg}")
        ours, solution = run(program, ranks, f"{problem} {foxgrid}")
        error = max(abs(a - b) for a, b in zip(solution, reference, strict=True))
        if not error < 1e-5 * max(abs(value) for value in reference):
            sys.exit("failed: agreement with GAMG's x")
        times.append((theirs, ours))
    ratios = sorted(theirs / ours for theirs, ours in times)
    theirs, ours = (statistics.median(each) for each in zip(*times, strict=True))
    print(
        f"PETSc's {program.name} through the plug-in, {task}, on {ranks}",
        f"{ours:.3g} s",
        f"GAMG, {theirs:.3g} s",
        *("speedup", statistics.median(ratios), ratios[ROUNDS // 4], ratios[-1 - ROUNDS // 4], 2),
        sep="\t",
        flush=True,
    )


def main(plugin: Path, ranks: int) -> None:
    build = Path(__file__).with_name("petsc-example.sh")
    with tempfile.TemporaryDirectory() as folder:
        for name in os.environ.get("EXAMPLES", " ".join(EXAMPLES)).split():
            program = Path(folder, name)
            subprocess.run([build, f"ksp/ksp/tutorials/{name}.c", program, "-O2"], check=True)
            # ex56 spreads its rows only over a cube of ranks.
            compare(program, plugin, 1 if name == "ex56" else ranks)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
