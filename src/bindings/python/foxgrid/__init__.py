"""Linear solvers and matrix products, in one process or over MPI ranks.

    x = foxgrid.solve(A, b)    # A is any SciPy sparse matrix or NumPy array

Every function takes `comm`, an mpi4py communicator. All its ranks then make the call together, and
each passes and gets its own rows: rank 0 the first, rank 1 the next. They all take the options
`threads`, `device`, `gpu`, `transport` and `simd` too.

Bad input raises ValueError or TypeError, and a lack of resources RuntimeError, on all ranks. Rows
and columns in those messages count from 1.
"""

from ._core import version as _version
from ._files import read
from ._gemm import gemm
from ._primitives import partition, scan, select
from ._results import NotConverged, Result, Setup
from ._solver import Solver, preconditioner, solve

__version__ = _version
__all__ = [
    "NotConverged",
    "Result",
    "Setup",
    "Solver",
    "gemm",
    "partition",
    "preconditioner",
    "read",
    "scan",
    "select",
    "solve",
]
