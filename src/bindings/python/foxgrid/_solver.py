"""Linear systems."""

import math
import operator
import os
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import (
    View,
    borrow,
    borrow_result,
    device_options,
    gpu_index,
    host_view,
    is_on_gpu,
    new_like,
    on_host,
)
from ._matrices import block_size_of, checked_matrix, rows_of
from ._options import named_precision, option_texts, precision_of
from ._ranks import Ranks
from ._results import NotConverged, Result, Setup

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

Monitor = Callable[[int, float, int], bool | None]
Supports = Mapping[int, float] | tuple[ArrayLike, ArrayLike]
_OF_ONE_SOLVE = "guess", "out", "monitor", "checkpoint", "checkpoint_every", "resume"


class Solver:
    """A matrix that has been set up once, for many solves.

    Args:
        A: A SciPy sparse matrix in any format, or a NumPy array. The solver keeps a copy.
        comm: An mpi4py communicator. A then has this rank's rows, and all the columns.
        coords: A row of 1 to 3 coordinates for each node. Multigrid needs them for elasticity.
        dofs: A row for each unknown, with its node and its component, counted from 0. It is for
            nodes that do not all have the same unknowns in turn.
        near_null_space: A column for each vector that A nearly annihilates, in place of `coords`.
        fixed: Prescribed unknowns, counted from 0: {unknown: value}, or (unknowns, values).
        precision: "f32" or "f64". The default is f32 only if A holds float32.
        **options: Those of `foxgrid solve`, with underscores, such as `method`, `precond`, `rtol`,
            `atol`, `max_iterations`, `block_size`, `threads` and `device`.

    Attributes:
        dtype: The type of the numbers that it works with.
        result: How the last solve ended, or None before the first.
    """

    def __init__(
        self,
        A: Any,
        *,
        comm: Any = None,
        coords: ArrayLike | None = None,
        dofs: ArrayLike | None = None,
        near_null_space: ArrayLike | None = None,
        fixed: Supports | None = None,
        precision: str | None = None,
        **options: Any,
    ) -> None:
        self._ranks = ranks = Ranks(comm)
        with ranks.agreed():
            a = checked_matrix(A)
            named = named_precision(precision)
            if options.get("block_size") is None and coords is None and dofs is None:
                options["block_size"] = block_size_of(a)
            texts = option_texts(options, for_solver=True)
            solver_options = _core.SolverOptions(texts)
            points, modes = _table(coords, "coords"), _table(near_null_space, "near_null_space")
            unknowns, values = _supports(fixed)
            dof_table = _dofs(dofs)
        ranks.require_same("precision", precision)
        self.dtype: np.dtype[Any] = precision_of(ranks.gather(a.dtype if named is None else named))
        self.result: Result | None = None
        self._context = ranks.context(texts)
        self._support_count = unknowns.shape[0]
        rows = rows_of(a, self.dtype, ranks)
        self._is_sparse = isinstance(rows.core, _core.Csr)
        self._core = _core.Solver(
            self._context,
            rows.core,
            solver_options,
            points.core,
            points.columns,
            modes.core,
            modes.columns,
            unknowns.core,
            values.core,
            dof_table.core,
        )

    @property
    def setup(self) -> Setup:
        """What the solver has found and chosen so far."""
        return Setup(**self._core.setup())

    def solve(
        self,
        b: Any,
        *,
        guess: Any = None,
        out: Any = None,
        monitor: Monitor | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: int = 0,
        resume: bool = False,
    ) -> Any:
        """Returns x with Ax = b, as an array of b's shape, on the host or the GPU as b is.

        Args:
            b: A vector, or a column for each load case.
            guess: Where x starts. The default is zero.
            out: An array to hold x. It may be the guess.
            monitor: Is called with each iteration, its relative residual and its load case. The
                calls come some dozens at a time. Returning False stops the solve.
            checkpoint: A file that keeps the state of a solve which is stopped.
            checkpoint_every: Also write it after every so many iterations.
            resume: Go on from that file, if it exists.

        Raises:
            NotConverged: It holds the x that was reached.
        """
        with self._ranks.agreed():
            loads = self._borrow(b, "b")
            x, solutions = self._start(b, loads, guess, out)
            path = os.fsencode(checkpoint or "")
            every = operator.index(checkpoint_every)
        self._ranks.require_same("the memory of b", "a GPU's" if loads.on_gpu else "the host's")

        def goes_on(iteration: int, residual: float, load_case: int) -> bool:
            answer = monitor and monitor(iteration, residual, load_case)
            return answer is None or bool(answer)

        watch = None if monitor is None else goes_on
        self.result = result = Result(
            **self._core.solve(
                loads.core, solutions.core, loads.columns, watch, path, every, bool(resume)
            )
        )
        if result.status not in ("converged", "ok"):
            failure = NotConverged(result.message)
            failure.x, failure.result = x, result
            raise failure
        if result.warning:
            warnings.warn(result.warning, RuntimeWarning, stacklevel=2)
        return x

    def update(self, A: Any, *, reuse: str = "auto") -> None:
        """Takes new values on the same sparse pattern, which costs far less than a new solver.

        Args:
            A: The new matrix. It must store the same entries as the first, zeros included.
            reuse: What becomes of the preconditioner: "auto", "keep", "refresh" or "rebuild".
        """
        with self._ranks.agreed():
            a = checked_matrix(A)
        self._ranks.require_same("reuse", reuse)
        rows = rows_of(a, self.dtype, self._ranks)
        if not (self._is_sparse and isinstance(rows.core, _core.Csr)):
            raise TypeError("only a sparse matrix takes new values; make a new Solver")
        self._core.update(rows.core, reuse)

    def precondition(self, r: Any, *, out: Any = None) -> Any:
        """Applies the preconditioner alone to a vector, or to each column."""
        with self._ranks.agreed():
            residuals = self._borrow(r, "r")
            z = new_like(r, residuals, self.dtype) if out is None else out
            results = borrow_result(z, residuals, self.dtype)
        self._ranks.require_same("the memory of r", "a GPU's" if residuals.on_gpu else "the host's")
        self._core.precondition(residuals.core, results.core, residuals.columns)
        return z

    def reactions(self, b: ArrayLike, x: ArrayLike) -> NDArray[np.float64]:
        """Returns Ax - b at each unknown that this rank gave in `fixed`, in that order."""
        with self._ranks.agreed():
            loads = host_view(on_host(b, "b", (1, 2)), self.dtype)
            solutions = host_view(on_host(x, "x", (1, 2)), self.dtype)
        forces = self._core.reactions(loads.core, solutions.core, loads.columns)
        return np.reshape(forces, (self._support_count, *loads.shape[1:]), order="F")

    def _borrow(self, vectors: Any, name: str) -> View:
        if is_on_gpu(vectors):
            own = self._context.gpu
            if own < 0 or gpu_index(vectors) not in (None, own):
                where = "the CPU" if own < 0 else f"GPU {own}"
                raise ValueError(
                    f"{name} is on a GPU that the solver does not use, as that runs on {where}; "
                    "make it with the options device='cuda' and gpu"
                )
        return borrow(vectors, name, (1, 2), self.dtype)

    def _start(self, b: Any, loads: View, guess: Any, out: Any) -> tuple[Any, View]:
        """x, which holds the guess, and its view."""
        x = new_like(b, loads, self.dtype) if out is None else out
        view = borrow_result(x, loads, self.dtype)
        distance = abs(view.address - loads.address)
        is_in_place = distance == 0 and guess is x
        if distance < math.prod(view.shape) * view.dtype.itemsize and not is_in_place:
            raise ValueError("out must not be b, unless that is the guess too, nor overlap it")
        if guess is None:
            if out is None:
                return x, view
            x[...] = 0
        elif guess is not x:
            start = borrow(guess, "guess", (1, 2))
            if (start.shape, start.on_gpu) != (loads.shape, loads.on_gpu):
                raise ValueError(f"guess must be where b is, and have its shape, {loads.shape}")
            x[...] = guess if start.on_gpu else start.owner
        # A new view comes after the work that this has queued on a GPU.
        return x, borrow_result(x, loads, self.dtype)


def solve(A: Any, b: Any, **options: Any) -> Any:
    """Returns x with Ax = b. The method and the preconditioner are chosen from the matrix.

    Args:
        A: A SciPy sparse matrix in any format, or a NumPy array.
        b: A vector, or a column for each load case. If it is on a GPU, so is x.
        **options: Those of `Solver` and of `Solver.solve`, such as `rtol`, `guess`, `coords` and
            `comm`. The precision is f32 only if both A and b hold float32.

    Raises:
        NotConverged: It holds the x that was reached.
    """
    of_solve = {name: options.pop(name) for name in _OF_ONE_SOLVE if name in options}
    ranks = Ranks(options.get("comm"))
    with ranks.agreed():
        a = checked_matrix(A)
        b = b if is_on_gpu(b) else on_host(b, "b", (1, 2))
        loads = borrow(b, "b", (1, 2))
    # Before the set-up, which may take long.
    rows = sum(ranks.gather(a.shape[0])), sum(ranks.gather(loads.shape[0]))
    if rows[0] != rows[1]:
        raise ValueError(f"size mismatch: A has {rows[0]} rows, but b has {rows[1]}")
    is_single = all(ranks.gather(precision_of([a.dtype, loads.dtype]) == np.float32))
    options["precision"] = options.get("precision") or ("f32" if is_single else "f64")
    solver = Solver(a, **(device_options(b) | options))
    return solver.solve(b if loads.on_gpu else loads.owner, **of_solve)


def preconditioner(A: Any, **options: Any) -> "LinearOperator":
    """Returns a preconditioner of A, as the `M` of SciPy's `cg`, `gmres` or `lobpcg`.

    Args:
        A: A SciPy sparse matrix in any format, or a NumPy array.
        **options: Those of `Solver`, such as `precond="amg"` and `coords`. With `comm`, the
            operator acts on this rank's rows, and all ranks must apply it together.
    """
    from scipy.sparse.linalg import LinearOperator

    solver = Solver(A, **options)
    apply = solver.precondition
    transposed = apply if solver.setup.symmetric else None
    rows = np.shape(A)[0]
    return LinearOperator((rows, rows), apply, transposed, apply, solver.dtype, transposed)


def _table(table: ArrayLike | None, name: str) -> View:
    return host_view(np.empty((0, 0)) if table is None else on_host(table, name, (1, 2)), float)


def _dofs(dofs: ArrayLike | None) -> View:
    table = np.empty((0, 2), int) if dofs is None else on_host(dofs, "dofs", (2,))
    if table.shape[1] != 2 or table.dtype.kind not in "iu":
        raise ValueError("dofs must have two columns of integers: the node and the component")
    return host_view(table, np.int64)


def _supports(fixed: Supports | None) -> tuple[View, View]:
    if fixed is None:
        fixed = {}
    if isinstance(fixed, Mapping):
        fixed = list(fixed.keys()), list(fixed.values())
    if not isinstance(fixed, tuple) or len(fixed) != 2:
        raise TypeError("fixed must be a dict {unknown: value}, or a tuple (unknowns, values)")
    unknowns = on_host(fixed[0], "the unknowns of fixed", (1,))
    values = on_host(fixed[1], "the values of fixed", (0, 1))
    if unknowns.size > 0 and unknowns.dtype.kind not in "iu":
        raise TypeError(f"the unknowns of fixed must be integers, not {unknowns.dtype}")
    if values.shape not in ((), unknowns.shape):
        raise ValueError(f"fixed has {unknowns.size} unknowns, but {values.size} values")
    return host_view(unknowns, np.int64), host_view(np.broadcast_to(values, unknowns.shape), float)
