"""The plug-in through petsc4py, as FEniCS and Firedrake would reach it."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

PLUGIN = Path(os.environ["FOXGRID_BUILD"], "lib/libfoxgrid_petsc.so")
pytest.importorskip("petsc4py").init(["check_plugin", "-dll_append", str(PLUGIN)])
from petsc4py import PETSc  # noqa: E402

SIDE = 24
N = SIDE * SIDE
Reason = PETSc.KSP.ConvergedReason


def laplacian(convection=0.0, is_free=False):
    line = scipy.sparse.diags([-1 - convection, 2.0, -1 + convection], [-1, 0, 1], (SIDE, SIDE))
    line = line.tolil()
    if is_free:
        line[0, 0] = line[-1, -1] = 1
    return scipy.sparse.kronsum(line, line, format="csr")


def matrix(whole, block=1):
    a = PETSc.Mat().createAIJ(whole.shape, bsize=block, nnz=(20, 20))
    fill(a, whole)
    return a


def fill(a, whole):
    rows = whole.tocsr()[slice(*a.getOwnershipRange())]
    a.setValuesCSR(rows.indptr, rows.indices, rows.data)
    a.assemble()


def vector(a, values):
    result = a.createVecLeft()
    result.array = values[slice(*result.getOwnershipRange())]
    return result


def load(a):
    return vector(a, np.random.default_rng(1).uniform(-1, 1, a.size[0]))


def residual(a, x, b):
    return (b - a * x).norm() / b.norm()


def krylov(a, p=None, **options):
    """Its options have a prefix, and leave the database once they are read."""
    ksp = PETSc.KSP().create()
    ksp.setOptionsPrefix("inner_")
    ksp.setOperators(a, p or a)
    database = PETSc.Options("inner_")
    options = {"ksp_type": "foxgrid", "ksp_rtol": 1e-9} | options
    for name, value in options.items():
        database[name] = value
    try:
        ksp.setFromOptions()
    finally:
        for name in options:
            del database[name]
    return ksp


def solved(ksp, b):
    x = b.duplicate()
    ksp.solve(b, x)
    return x


def view(ksp, folder):
    comm = PETSc.COMM_WORLD.tompi4py()
    viewer = PETSc.Viewer().createASCII(str(folder / "view"))
    ksp.view(viewer)
    viewer.destroy()
    return comm.bcast((folder / "view").read_text() if comm.rank == 0 else None)


either_type = pytest.mark.parametrize(
    "types", [{}, {"ksp_type": "cg", "pc_type": "foxgrid"}], ids=["ksp", "pc"]
)


@either_type
@pytest.mark.parametrize("kind", ["aij", "baij", "sbaij", "sell", "dense"])
def test_every_format_takes_new_values(types, kind, tmp_path):
    given = matrix(laplacian(), block=2)
    a = PETSc.Mat().create()
    a.setSizes(given.getSizes(), bsize=2)
    a.setType(kind)
    a.setUp()
    if kind == "sbaij":
        a.setOption(PETSc.Mat.Option.IGNORE_LOWER_TRIANGULAR, True)
    fill(a, laplacian())
    ksp, b = krylov(a, foxgrid_precond="amg", foxgrid_reuse="refresh", **types), load(given)
    assert residual(given, solved(ksp, b), b) < 1e-7
    for each in a, given:
        each.shift(3)
    assert residual(given, solved(ksp, b), b) < 1e-7
    assert "last set-up: refresh" in view(ksp, tmp_path)


@pytest.mark.parametrize(
    "whole",
    [laplacian(0.7), laplacian() - scipy.sparse.identity(N), scipy.sparse.tril(laplacian())],
    ids=["nonsymmetric", "indefinite", "triangular"],
)
def test_any_square_matrix_needs_no_options(whole):
    a = matrix(laplacian())
    ksp, b = krylov(a), load(a)
    solved(ksp, b)
    a.zeroEntries()
    fill(a, whole)
    assert residual(a, solved(ksp, b), b) < 1e-9


def test_a_nest_is_one_matrix():
    block = matrix(laplacian())
    a = PETSc.Mat().createNest([[block, None], [None, 2 * block]])
    b = a.createVecLeft()
    b.setRandom()
    assert residual(a, solved(krylov(a), b), b) < 1e-9


@pytest.mark.parametrize("kind", ["nest", "arrays"])
def test_a_change_that_petsc_does_not_record(kind):
    block = matrix(laplacian())
    rows = laplacian()[slice(*block.getOwnershipRange())]
    if kind == "nest":
        a = PETSc.Mat().createNest([[block, None], [None, 2 * block]])
    else:
        arrays = rows.indptr, rows.indices, rows.data
        a = PETSc.Mat().createAIJWithArrays(block.getSizes(), arrays)
    ksp, b = krylov(a), a.createVecLeft()
    b.setRandom()
    solved(ksp, b)
    block.shift(1)
    rows.data *= 2
    assert residual(a, solved(ksp, b), b) < 1e-9


def test_tolerances_and_reasons():
    a = matrix(laplacian())
    ksp, b = krylov(a, foxgrid_precond="jacobi", pc_type="lu"), load(a)
    ksp.setTolerances(rtol=1e-3)
    assert 1e-4 < residual(a, solved(ksp, b), b) == pytest.approx(ksp.norm / b.norm())
    assert ksp.reason == Reason.CONVERGED_RTOL
    ksp.setTolerances(rtol=1e-30, atol=1e-6)
    assert 1e-7 < residual(a, solved(ksp, b), b) * b.norm() < 1e-6
    assert ksp.reason == Reason.CONVERGED_ATOL
    ksp.setTolerances(max_it=4)
    solved(ksp, b)
    assert (ksp.reason, ksp.its) == (Reason.DIVERGED_MAX_IT, 4)


def test_a_smoother_runs_its_iterations():
    a = matrix(laplacian())
    ksp = krylov(a, foxgrid_precond="jacobi", ksp_norm_type="none", ksp_max_it=3, ksp_rtol=0.99)
    solved(ksp, load(a))
    assert (ksp.reason, ksp.its) == (Reason.CONVERGED_ITS, 3)


def test_failures_have_their_reasons(tmp_path):
    a = matrix(laplacian() - scipy.sparse.identity(N))
    ksp = krylov(a, foxgrid_method="cg", foxgrid_precond="jacobi")
    solved(ksp, load(a))
    assert ksp.reason == Reason.DIVERGED_INDEFINITE_MAT
    assert "not positive definite" in view(ksp, tmp_path)
    ksp = krylov(matrix(laplacian(1e-3) - scipy.sparse.identity(N)), foxgrid_method="jacobi")
    ksp.setTolerances(divtol=2)
    solved(ksp, load(a))
    assert ksp.reason == Reason.DIVERGED_DTOL
    assert ksp.its <= 32


def test_the_guess_is_used_only_if_petsc_says_so():
    a = matrix(laplacian())
    ksp, b = krylov(a, foxgrid_precond="jacobi"), load(a)
    x = solved(ksp, b)
    ksp.solve(b, x)
    assert ksp.its > 20
    ksp.setInitialGuessNonzero(True)
    ksp.solve(b, x)
    assert ksp.its == 0
    relative = {"ksp_converged_use_initial_residual_norm": True, "ksp_rtol": 1e-2}
    ksp = krylov(a, foxgrid_precond="jacobi", ksp_initial_guess_nonzero=True, **relative)
    ksp.solve(b, x)
    assert residual(a, x, b) < 1e-11


def test_monitors_hear_of_every_iteration():
    a = matrix(laplacian())
    ksp, b, heard = krylov(a, foxgrid_precond="jacobi"), load(a), []
    ksp.setMonitor(lambda _, iteration, norm: heard.append((iteration, norm)))
    ksp.setConvergenceHistory()
    solved(ksp, b)
    iterations, norms = zip(*heard, strict=True)
    assert list(iterations) == list(range(ksp.its + 1))
    assert list(norms) == list(ksp.getConvergenceHistory())
    peer = krylov(a, ksp_type="cg", pc_type="jacobi", ksp_norm_type="unpreconditioned")
    peer.setConvergenceHistory()
    solved(peer, b)
    assert norms[:50] == pytest.approx(peer.getConvergenceHistory()[:50], rel=1e-6)


def test_a_monitor_of_the_true_residual_hears_of_the_ends():
    a = matrix(laplacian())
    ksp, b, heard = krylov(a, foxgrid_precond="jacobi"), load(a), []
    ksp.setMonitor(lambda ksp, iteration, _: heard.append((iteration, ksp.buildResidual().norm())))
    solved(ksp, b)
    assert heard == [(0, pytest.approx(b.norm())), (ksp.its, pytest.approx(ksp.norm, rel=1e-3))]


@either_type
def test_a_preconditioner_is_reused_when_petsc_says_so(types):
    a = matrix(laplacian())
    ksp, b = krylov(a, foxgrid_precond="direct", ksp_reuse_preconditioner=True, **types), load(a)
    solved(ksp, b)
    assert ksp.its <= 3
    a.shift(1)
    assert residual(a, solved(ksp, b), b) < 1e-6
    assert ksp.its > 10
    ksp.getPC().setReusePreconditioner(False)
    a.shift(1)
    assert residual(a, solved(ksp, b), b) < 1e-8
    assert ksp.its <= 3


@either_type
def test_a_new_pattern_and_a_new_matrix(types):
    a = matrix(laplacian())
    ksp, b = krylov(a, **types), load(a)
    solved(ksp, b)
    a.setOption(PETSc.Mat.Option.NEW_NONZERO_ALLOCATION_ERR, False)
    fill(a, laplacian() @ laplacian())
    assert residual(a, solved(ksp, b), b) < 1e-7
    other = matrix(3 * laplacian())
    ksp.setOperators(other)
    assert residual(other, solved(ksp, b), b) < 1e-7


@pytest.mark.parametrize("has_entries", [True, False])
def test_a_second_matrix_gives_the_preconditioner(has_entries):
    class Product:
        def mult(self, _, x, y):
            given.mult(x, y)

    given, p = matrix(laplacian()), matrix(laplacian() + 1e-3 * scipy.sparse.identity(N))
    a = given if has_entries else PETSc.Mat().createPython(given.getSizes(), Product())
    a.setUp()
    ksp, b = krylov(a, p, foxgrid_precond="direct"), load(p)
    assert residual(given, solved(ksp, b), b) < 1e-9
    assert 2 < ksp.its < 10
    assert residual(given, solved(krylov(a), b), b) < 1e-9


@either_type
@pytest.mark.parametrize("precond", ["auto", "amg"])
def test_a_null_space(types, precond):
    a = matrix(laplacian(is_free=True))
    a.setNullSpace(PETSc.NullSpace().create(constant=True))
    b = load(a)
    balanced = b - b.sum() / N
    ksp = krylov(a, foxgrid_precond=precond, **types)
    x = solved(ksp, balanced if types else b)
    assert ksp.reason > 0
    assert residual(a, x, balanced) < 1e-7
    assert abs(x.sum()) < 1e-9 * x.norm()


@pytest.mark.parametrize("points", ["nodes", "unknowns", "modes"])
def test_coordinates_or_modes_reach_multigrid(points, tmp_path):
    a = matrix(scipy.sparse.kron(laplacian(), [[2, 1], [1, 2]]), block=2)
    first, last = a.getOwnershipRange()
    nodes = np.mgrid[0.0:SIDE, 0.0:SIDE].reshape(2, -1).T[first // 2 : last // 2]
    ksp = krylov(a, foxgrid_precond="amg")
    if points == "modes":
        coordinates = a.createVecLeft()
        coordinates.array = nodes.ravel()
        a.setNearNullSpace(PETSc.NullSpace().createRigidBody(coordinates))
    else:
        ksp.getPC().setCoordinates(np.repeat(nodes, 1 if points == "nodes" else 2, axis=0))
    b = load(a)
    assert residual(a, solved(ksp, b), b) < 1e-9
    assert "block size: 2, near-null modes: 3" in view(ksp, tmp_path)


@either_type
def test_nan_is_a_reason_from_which_a_caller_recovers(types):
    a = matrix(laplacian())
    ksp, b = krylov(a, **types), load(a)
    solved(ksp, b * np.nan)
    assert ksp.reason == Reason.DIVERGED_NANORINF
    fill(a, laplacian() * np.nan)
    solved(ksp, b)
    assert ksp.reason == Reason.DIVERGED_PCSETUP_FAILED
    fill(a, laplacian())
    ksp.setOperators(a)
    assert residual(a, solved(ksp, b), b) < 1e-7


def test_transposes():
    a = matrix(laplacian())
    x, b = a.createVecRight(), load(a)
    krylov(a).solveTranspose(b, x)
    assert residual(a, x, b) < 1e-9
    held = laplacian().tolil()
    held[0, 1] = held[0, SIDE] = 0  # symmetric, but for a row of the identity
    a = matrix(held)
    with pytest.raises(PETSc.Error, match="ksp_use_explicittranspose"):
        krylov(a).solveTranspose(b, x)
    krylov(a, ksp_use_explicittranspose=True).solveTranspose(b, x)
    assert residual(matrix(held.T), x, b) < 1e-9


def test_it_serves_as_a_part_of_another_preconditioner():
    a = matrix(laplacian())
    database = PETSc.Options("inner_sub_")
    database["pc_type"], database["foxgrid_precond"] = "foxgrid", "direct"
    ksp, b = krylov(a, ksp_type="fgmres", pc_type="bjacobi"), load(a)
    assert residual(a, solved(ksp, b), b) < 1e-8
    assert ksp.getPC().getType() == "bjacobi"
    assert ksp.its < 30
    del database["pc_type"], database["foxgrid_precond"]
