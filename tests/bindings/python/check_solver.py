"""Solving from Python, in one process."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from systems import laplacian, random, residual

import foxgrid

A = laplacian(20)
B = random(400)
ENDLESS = {"method": "jacobi", "iterations": 10**12, "threads": 1}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_sparse_format(form, kind):
    a = getattr(scipy.sparse, f"{form}_{kind}")(A)
    assert residual(A, foxgrid.solve(a, B), B) < 1e-8


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, np.ndarray.tolist])
def test_dense_matrices_are_not_transposed(convert):
    a = random(30, 30) + 20 * np.eye(30)
    x = foxgrid.solve(convert(a), list(B[:30]))
    assert residual(a, x, B[:30]) < 1e-8


@pytest.mark.parametrize(
    "a", [laplacian(20, convection=0.7), A - scipy.sparse.identity(400), -A], ids=lambda _: ""
)
def test_any_square_system_needs_no_options(a):
    solver = foxgrid.Solver(a)
    assert residual(a, solver.solve(B), B) < 1e-8
    assert solver.result.backward_error < 1e-6
    assert solver.setup.method_reason


def test_a_doubt_is_a_warning():
    with pytest.warns(RuntimeWarning, match="one triangle"):
        foxgrid.solve(scipy.sparse.tril(A), B, method="gmres", restart=10)


def test_the_preconditioner_of_a_nonsymmetric_matrix():
    a, b = laplacian(130, convection=0.1), random(130**2)
    m = foxgrid.preconditioner(a, precond="amg")
    x, info = scipy.sparse.linalg.gmres(a, b, M=m, atol=0, maxiter=3)
    assert info == 0
    assert residual(a, x, b) < 1e-4
    with pytest.raises(NotImplementedError):
        m.rmatvec(b)


def test_indices_and_values_of_other_types():
    a = A.astype(np.int16)
    a.indices, a.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    strided = np.repeat(B, 2).astype(">f8")[::2]
    assert np.array_equal(foxgrid.solve(a, strided), foxgrid.solve(A, B))


def test_precision_follows_the_operands():
    a, b = A.astype(np.float32), B.astype(np.float32)
    assert foxgrid.solve(a, b).dtype == np.float32
    assert foxgrid.solve(a, B).dtype == np.float64
    assert residual(A, foxgrid.solve(a, b, precision="f64"), b) < 1e-8


def test_load_cases_are_columns():
    loads = random(400, 3)
    x = foxgrid.solve(A, loads, precond="jacobi")
    assert np.array_equal(x[:, 2], foxgrid.solve(A, loads[:, 2], precond="jacobi"))


def test_options_reach_the_library():
    solver = foxgrid.Solver(A, method="pipelined-cg", precond="ssor", omega=1.5, rtol=1e-3)
    x = solver.solve(B)
    assert (solver.setup.method, solver.setup.precond) == ("pipelined-cg", "ssor")
    assert 1e-6 < residual(A, x, B) == pytest.approx(solver.result.relative_residual)
    assert foxgrid.Solver(A.tobsr((2, 2))).setup.block_size == 2


def test_a_guess_is_used_and_left_alone():
    solver = foxgrid.Solver(A, precond="jacobi")
    guess = solver.solve(B)
    kept = guess.copy()
    assert solver.solve(B, guess=guess) is not guess
    assert solver.result.iterations == 0
    solver.solve(2 * B, guess=guess)
    assert np.array_equal(guess, kept)
    assert solver.solve(2 * B, guess=guess, out=guess) is guess
    assert residual(A, guess, 2 * B) < 1e-8


def test_out_may_follow_b_but_not_overlap_it():
    memory = np.concatenate([B, B])
    with pytest.raises(ValueError, match="overlap"):
        foxgrid.solve(A, memory[:400], out=memory[399:799])
    assert residual(A, foxgrid.solve(A, memory[:400], out=memory[400:]), B) < 1e-8


def test_csr_and_vectors_are_not_copied():
    a, b, x = laplacian(150), np.ones(150**2), np.zeros(150**2)
    tracemalloc.start()
    foxgrid.solve(a, b, out=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < b.nbytes / 4
    assert residual(a, x, b) < 1e-8


def test_a_failure_holds_what_was_reached():
    with pytest.raises(foxgrid.NotConverged, match="limit of 5 iterations") as raised:
        foxgrid.solve(A, B, precond="jacobi", max_iterations=5.0)
    failure = pickle.loads(pickle.dumps(raised.value))
    assert (failure.result.status, failure.result.iterations) == ("max_iterations", 5)
    assert residual(A, failure.x, B) == pytest.approx(failure.result.relative_residual)


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        (A, B, {"tol": 1}, TypeError, "no option 'tol'; the options are .*max_iterations"),
        (A, B, {"precond": "ml"}, ValueError, r"precond must be one of auto\|none.*not 'ml'"),
        (A, B, {"threads": 1.5}, ValueError, "threads must be a whole number from 1 up"),
        (A, B, {"precision": "f16"}, ValueError, "f32 or f64"),
        (A, B[1:], {}, ValueError, "A has 400 rows, but b has 399"),
        (A[:, 1:], B, {}, ValueError, "square, but it is 400 x 399"),
        (A * 1j, B, {}, TypeError, "A must hold real numbers"),
        (A, B * 1j, {}, TypeError, "b must hold real numbers"),
        (A, B * np.nan, {}, ValueError, "right-hand side"),
        (scipy.sparse.linalg.aslinearoperator(A), B, {}, TypeError, "SciPy sparse matrix"),
        (A, B, {"guess": B[1:]}, ValueError, "guess must"),
        (A, B, {"out": np.zeros(800)[::2]}, ValueError, "out must be a writable array"),
        (A, B, {"out": B}, ValueError, "out must not be b"),
        (A, B, {"fixed": {0.5: 1}}, TypeError, "must be integers"),
        (A, B, {"fixed": ([1, 2], [1, 2, 3])}, ValueError, "2 unknowns, but 3 values"),
        (A, B, {"coords": random(7, 2)}, ValueError, "coordinates are of 7 nodes"),
        (A, B, {"dofs": np.ones((400, 2))}, ValueError, "two columns of integers"),
        (A, B, {"comm": "world"}, TypeError, "mpi4py intracommunicator"),
    ],
)
def test_bad_input_is_named(a, b, options, error, message):
    with pytest.raises(error, match=message):
        foxgrid.solve(a, b, **options)


def test_supports_and_their_reactions():
    solver = foxgrid.Solver(A, fixed={7: 2.0, 0: -1.0}, rtol=1e-12)
    x = solver.solve(B)
    assert x[[7, 0]].tolist() == [2, -1]
    assert np.abs(np.delete(A @ x - B, [7, 0])).max() < 1e-10
    assert solver.reactions(B, x) == pytest.approx((A @ x - B)[[7, 0]])
    assert foxgrid.solve(A, B, fixed=(np.arange(5), 3))[:5].tolist() == [3] * 5


def test_coordinates_help_multigrid():
    a = foxgrid.read("gen:elasticity3d:60x3x3")
    points = np.mgrid[1:61, 0:4, 0:4].reshape(3, -1).T
    plain, helped = (foxgrid.Solver(a, precond="amg", coords=given) for given in (None, points))
    for solver in plain, helped:
        solver.solve(np.ones(a.shape[0]), monitor=lambda *_: None)
    assert helped.setup.modes == 6
    assert 2 * helped.result.iterations < plain.result.iterations
    assert foxgrid.Solver(A, near_null_space=np.ones(400)).setup.modes == 1


def test_dofs_tell_what_shuffled_unknowns_are():
    a = foxgrid.read("gen:elasticity3d:60x3x3")
    points = np.mgrid[1:61, 0:4, 0:4].reshape(3, -1).T
    order = np.random.default_rng(1).permutation(a.shape[0])
    dofs = np.column_stack(np.divmod(order, 3))
    plain = foxgrid.Solver(a[order][:, order], precond="amg")
    helped = foxgrid.Solver(a[order][:, order], precond="amg", coords=points, dofs=dofs)
    for solver in plain, helped:
        solver.solve(np.ones(a.shape[0]))
    assert helped.setup.modes == 6
    assert 2 * helped.result.iterations < plain.result.iterations


def test_new_values():
    solver = foxgrid.Solver(A, precond="amg")
    shifted = A + scipy.sparse.identity(400)
    solver.update(shifted, reuse="keep")
    assert residual(shifted, solver.solve(B), B) < 1e-8
    assert solver.setup.reuse == "keep"
    with pytest.raises(ValueError, match="sparse pattern"):
        solver.update(A @ A)
    with pytest.raises(ValueError, match="reuse must be one of"):
        solver.update(A, reuse="never")


@pytest.mark.parametrize("method", [scipy.sparse.linalg.cg, scipy.sparse.linalg.gmres])
def test_the_preconditioner_serves_scipys_methods(method):
    a, b = laplacian(100), random(100**2)
    x, info = method(a, b, M=foxgrid.preconditioner(a, precond="amg"), atol=0, maxiter=15)
    assert info == 0
    assert residual(a, x, b) < 1e-4


def test_the_preconditioner_serves_lobpcg():
    a = laplacian(100)
    m = foxgrid.preconditioner(a, precond="amg")
    start = random(100**2, 3)
    values, _ = scipy.sparse.linalg.lobpcg(a, start, M=m, largest=False, tol=1e-7, maxiter=40)
    assert min(values) == pytest.approx(8 * np.sin(np.pi / 202) ** 2, rel=1e-6)


def test_a_monitor_stops_a_solve_which_then_resumes(tmp_path):
    a, b = laplacian(60), random(3600)
    solver = foxgrid.Solver(a, precond="jacobi")
    heard = []
    x = solver.solve(b, monitor=lambda *progress: heard.append(progress))
    assert [iteration for iteration, _, _ in heard] == list(range(solver.result.iterations + 1))
    with pytest.raises(foxgrid.NotConverged, match="stopped after"):
        solver.solve(b, monitor=lambda iteration, *_: iteration < 40, checkpoint=tmp_path / "x")
    heard.clear()
    resumed = solver.solve(
        b, checkpoint=tmp_path / "x", resume=True, monitor=lambda *progress: heard.append(progress)
    )
    assert heard[0][0] > 40
    assert np.array_equal(resumed, x)


def test_a_monitors_exception_is_raised():
    solver = foxgrid.Solver(A, precond="jacobi")
    with pytest.raises(ZeroDivisionError):
        solver.solve(B, monitor=lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="its own monitor"):
        solver.solve(B, monitor=lambda *_: solver.precondition(B))
    assert residual(A, solver.solve(B), B) < 1e-8


def test_ctrl_c_stops_a_solve():
    """The timer's thread can run only if the solve has let go of the GIL."""
    solver = foxgrid.Solver(laplacian(100), **ENDLESS)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve(np.ones(100**2))


def test_threads_may_solve_at_once():
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(lambda _: foxgrid.solve(A, B, precond="amg"), range(12)))
    assert all(np.array_equal(x, solutions[0]) for x in solutions)


def test_a_script_needs_no_launcher_and_can_start_one():
    script = """
import foxgrid, subprocess, sys
print(foxgrid.solve([[2]], [6])[0], "mpi4py" in sys.modules, flush=True)
subprocess.run(["mpirun", "--allow-run-as-root", "-n", "1", "echo", "started"], check=True)
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("OMPI_")}
    done = subprocess.run([sys.executable, "-c", script], env=plain, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("3.0 False\nstarted\n", 0), done.stderr
