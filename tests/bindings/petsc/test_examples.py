"""PETSc's own tutorials, unmodified, give the same solutions through the plug-in."""

import functools
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
PLUGIN = Path(os.environ.get("FOXGRID_BUILD", ROOT / "build")).resolve() / "lib/libfoxgrid_petsc.so"
VECTOR_ID = 1211214
# The folder, the example and its options. ex56 runs only on two ranks, or on a cube of them.
EXAMPLES = {
    "ksp_ex2": ("ksp/ksp", "-m 40 -n 35", (1, 3)),
    "ksp_ex34": ("ksp/ksp", "", (1, 3)),
    "ksp_ex45": ("ksp/ksp", "-da_grid_x 17 -da_grid_y 15 -da_grid_z 13", (1, 3)),
    "ksp_ex56": ("ksp/ksp", "-ne 7", (1, 2, 8)),
    "snes_ex5": ("snes", "-da_refine 3 -snes_rtol 1e-11", (1, 3)),
    "snes_ex19": ("snes", "-da_refine 2 -lidvelocity 10 -grashof 100 -snes_rtol 1e-11", (1, 3)),
    "ts_ex13": ("ts", "-da_refine 1 -ts_max_steps 5", (1, 3)),
}
WAYS = {"ksp": "-ksp_type foxgrid", "pc": "-ksp_type fgmres -pc_type foxgrid"}

pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the plug-in was not built")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")

    @functools.cache
    def build(name):
        source = f"{EXAMPLES[name][0]}/tutorials/{name.partition('_')[2]}.c"
        done = subprocess.run([ROOT / "jobs/bench/petsc-example.sh", source, folder / name])
        if done.returncode == 77:
            pytest.skip("PETSc's examples are not installed")
        done.check_returncode()
        return folder / name

    return build


def launch(program, ranks, options, plugin=PLUGIN):
    words = [ROOT / "tests/one-host.sh", "mpirun", "-n", str(ranks), program, *options.split()]
    command = ["timeout", "100", *words, "-dll_append", plugin]
    return subprocess.run(command, cwd=program.parent, capture_output=True, text=True)


@functools.cache
def solution(program, ranks, options):
    """The last one, and what the program printed."""
    name = program.name
    own = f"{EXAMPLES[name][1]} -{name.partition('_')[0]}_view_solution binary:x"
    checks = "-ksp_rtol 1e-11 -ksp_error_if_not_converged -ksp_view -malloc_dump"
    done = launch(program, ranks, f"{own} {checks} {options}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert " bytes " not in done.stdout, "PETSc found a leak"
    path = program.parent / "x"
    kind, size = np.fromfile(path, ">i4", 2)
    assert kind == VECTOR_ID
    values = np.fromfile(path, ">f8", size, offset=8)
    path.unlink()
    return values, done.stdout


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("name", "ranks"), [(name, ranks) for name, row in EXAMPLES.items() for ranks in row[2]]
)
def test_an_example_gives_petscs_answer(program, name, ranks, way):
    # Only ex56 on a cube of ranks numbers its unknowns in another way than one rank does.
    theirs, _ = solution(program(name), 8 if ranks == 8 else 1, "")
    ours, printed = solution(program(name), ranks, WAYS[way])
    assert "type: foxgrid" in printed
    assert np.abs(ours - theirs).max() < 1e-7 * np.abs(theirs).max()


@pytest.mark.parametrize("kind", ["baij", "sbaij"])
def test_block_formats_have_the_same_bits(program, kind):
    options = "-ksp_type foxgrid -foxgrid_precond amg"
    blocked = f"{options} -dm_mat_type {kind} -mat_ignore_lower_triangular"
    ours, printed = solution(program("ksp_ex34"), 3, blocked)
    assert f"type: mpi{kind}" in printed
    assert np.array_equal(ours, solution(program("ksp_ex34"), 3, options)[0])


def test_help_lists_the_options(program):
    printed = launch(program("ksp_ex2"), 1, "-ksp_type foxgrid -help").stdout
    assert "-foxgrid_precond" in printed
    assert "-foxgrid_block_size" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-foxgrid_precond ml", "foxgrid: -foxgrid_precond must be one of auto|none|"),
        ("-foxgrid_block_size 5", "foxgrid: size mismatch: 56 rows do not make nodes of 5"),
    ],
)
def test_an_error_ends_the_job_with_one_message(program, options, message):
    done = launch(program("ksp_ex2"), 3, f"-ksp_type foxgrid {options}")
    assert done.returncode not in (0, 124)
    assert (done.stdout + done.stderr).count(message) == 1
