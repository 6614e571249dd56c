"""What a solver tells of its work."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    """How a solve ended. With several load cases, the worst status and the largest figures.

    Attributes:
        status: As the command names it, such as "converged" or "max_iterations".
        iterations: How many were run.
        relative_residual: |b - Ax| / |b|, recomputed from the x that was returned.
        backward_error: The largest |b - Ax| / (|A||x| + |b|) of any row.
        condition: A lower bound for the preconditioned matrix, or 0 if it is not known.
        message: The cause of a failure.
        warning: Why x may be wrong although it has converged, if it may.
    """

    status: str
    iterations: int
    relative_residual: float
    backward_error: float | None
    condition: float
    message: str
    warning: str


@dataclass(frozen=True)
class Setup:
    """What a solver found and chose. A solve may change an automatic choice.

    Attributes:
        method: The method in use.
        precond: The preconditioner in use.
        method_reason, precond_reason: Why each was chosen, if it was left open.
        rows: The matrix's rows, over all ranks.
        nonzeros: Its entries that are not zero.
        symmetric: Whether it is symmetric, to rounding.
        block_size: The unknowns of a node.
        modes: The vectors of the near-null space, given or made from the coordinates.
        reuse: What last became of the preconditioner: "keep", "refresh" or "rebuild".
    """

    method: str
    precond: str
    method_reason: str
    precond_reason: str
    rows: int
    nonzeros: int
    symmetric: bool
    block_size: int
    modes: int
    reuse: str


class NotConverged(RuntimeError):
    """A solve ended without passing the test of its true residual.

    Attributes:
        x: What the solver had reached.
        result: The status, the iterations and the residual.
    """

    x: Any
    result: Result
