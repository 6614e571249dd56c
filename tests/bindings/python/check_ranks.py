"""With a communicator, each rank gets its rows of what one process would."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from mpi4py import MPI
from systems import laplacian, random

import foxgrid

COMM = MPI.COMM_WORLD
A = laplacian(30)
B = random(900)


def own(whole):
    """Uneven rows, and none on rank 1."""
    bounds = np.linspace(whole.shape[0] // 5, whole.shape[0], COMM.size - 1).astype(int)
    bounds = [0, bounds[0], *bounds]
    return whole[bounds[COMM.rank] : bounds[COMM.rank + 1]]


@pytest.mark.parametrize("matrix", [A, A.toarray()], ids=["sparse", "dense"])
def test_a_solve_has_the_same_bits(matrix):
    loads = random(900, 2)
    x = foxgrid.solve(own(matrix), own(loads), comm=COMM)
    assert np.array_equal(x, own(foxgrid.solve(matrix, loads)))


def test_a_solver_is_kept():
    fixed = {3: 1.0} if COMM.rank == 1 else None
    shared = foxgrid.Solver(own(A), comm=COMM, precond="amg", fixed=fixed)
    alone = foxgrid.Solver(A, precond="amg", fixed={3: 1.0})
    shared.update(own(3 * A))
    alone.update(3 * A)
    assert np.array_equal(shared.solve(own(B)), own(alone.solve(B)))
    assert np.array_equal(shared.precondition(own(B)), own(alone.precondition(B)))


def test_parts_of_the_job_solve_apart():
    part = COMM.Split(COMM.rank % 2)
    rows = np.array_split(np.arange(900), part.size)[part.rank]
    x = foxgrid.solve(A[rows], B[rows] * (1 + COMM.rank % 2), comm=part)
    part.Free()
    assert np.array_equal(x, foxgrid.solve(A, B)[rows] * (1 + COMM.rank % 2))


def test_one_ranks_mistake_is_raised_on_all():
    is_wrong = COMM.rank == 2
    with pytest.raises(TypeError, match="b must hold real numbers"):
        foxgrid.solve(own(A), own(B) * (1j if is_wrong else 1), comm=COMM)
    with pytest.raises(ValueError, match="right-hand side"):
        foxgrid.solve(own(A), own(B) * (np.inf if is_wrong else 1), comm=COMM)
    with pytest.raises(ValueError, match="threads must be"):
        foxgrid.solve(own(A), own(B), threads=-1 if is_wrong else 1, comm=COMM)
    with pytest.raises(ValueError, match="must be the same on all ranks"):
        foxgrid.scan(np.ones(3, "f4" if is_wrong else "f8"), comm=COMM)
    with pytest.raises(ValueError, match="with the rows of all ranks"):
        foxgrid.solve(A, B, comm=COMM)


def test_one_ranks_interrupt_stops_all():
    def interrupt(*_):
        raise KeyboardInterrupt

    monitor, error = (interrupt, KeyboardInterrupt) if COMM.rank else (None, foxgrid.NotConverged)
    with pytest.raises(error):
        foxgrid.solve(own(A), own(B), precond="jacobi", monitor=monitor, comm=COMM)


def test_a_product_has_the_same_bits():
    a, b, c = random(31, 17), random(17, 23), random(31, 23)
    whole = foxgrid.gemm(a, b, beta=2, c=c, same_bits=True)
    assert whole == pytest.approx(a @ b + 2 * c)
    product = foxgrid.gemm(own(a), own(b), beta=2, c=own(c), same_bits=True, comm=COMM)
    assert np.array_equal(product, own(whole))
    assert foxgrid.gemm(own(a), own(a), transpose_b=True, comm=COMM) == pytest.approx(own(a @ a.T))
    gram = foxgrid.gemm(own(a), own(a), transpose_a=True, comm=COMM)
    assert np.vstack(COMM.allgather(gram)) == pytest.approx(a.T @ a)


def test_arrays_span_the_ranks():
    assert np.array_equal(foxgrid.scan(own(B), comm=COMM), own(foxgrid.scan(B)))
    heads = foxgrid.select(own(np.arange(900) // 100), unique=True, comm=COMM)
    assert np.concatenate(COMM.allgather(heads)).tolist() == list(range(9))
    _, others = foxgrid.partition(own(B), own(B) > 0, comm=COMM)
    assert np.array_equal(others, own(B)[own(B) <= 0])


def test_files_are_dealt_out_alike(tmp_path):
    path = COMM.bcast(tmp_path / "tall.mtx")
    tall = scipy.sparse.random(301, 7, 0.3, random_state=1)
    if COMM.rank == 0:
        scipy.io.mmwrite(path, tall, precision=17)
    COMM.Barrier()
    assert (scipy.sparse.vstack(COMM.allgather(foxgrid.read(path, comm=COMM))) != tall).nnz == 0
    for name in "gen:poisson2d:13", "gen:elasticity3d:5x2x2", "gen:poisson2d:1":
        a = foxgrid.read(name, comm=COMM)
        assert (scipy.sparse.vstack(COMM.allgather(a)) != foxgrid.read(name)).nnz == 0
        assert foxgrid.read(f"gen:iota:{a.shape[1]}", comm=COMM).shape == a.shape[:1]
