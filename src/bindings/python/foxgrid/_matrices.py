"""A system's matrix, from SciPy's or NumPy's rows to the library's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from . import _core
from ._arrays import View, host_view, on_host, require_real
from ._ranks import Ranks


@dataclass(frozen=True)
class Rows:
    """This rank's rows as the library takes them, and what they borrow."""

    core: _core.Csr | _core.Dense
    views: list[View]


def checked_matrix(a: Any) -> Any:
    """A SciPy sparse matrix or a NumPy array."""
    if not scipy.sparse.issparse(a):
        if hasattr(a, "matvec") or hasattr(a, "tocsr"):
            raise TypeError(
                f"A must be a SciPy sparse matrix or a NumPy array, not a {type(a).__name__}"
            )
        return on_host(a, "A", (2,))
    require_real(a.dtype, "A")
    if len(a.shape) != 2:
        raise ValueError(f"A must be 2-D, but its shape is {a.shape}")
    return a


def block_size_of(a: Any) -> int | None:
    """That of a BSR matrix, if a node can have it."""
    rows, cols = getattr(a, "blocksize", (1, 1))
    return int(rows) if rows == cols and 1 < rows <= 32 else None


def rows_of(a: Any, dtype: np.dtype[Any], ranks: Ranks) -> Rows:
    """Collective. The matrix is held dense only if it is so on every rank."""
    shapes = ranks.gather(a.shape)
    counts = [rows for rows, _ in shapes]
    n = sum(counts)
    for _, cols in shapes:
        if cols != n:
            together = "" if ranks.size == 1 else " with the rows of all ranks"
            raise ValueError(f"A must be square, but it is {n} x {cols}{together}")

    if not any(ranks.gather(scipy.sparse.issparse(a))):
        with ranks.agreed():
            a = a.astype(dtype, copy=False)
        a = ranks.move_rows(a, counts, ranks.block_counts(n))
        with ranks.agreed():
            values = host_view(a)
        return Rows(_core.Dense(values.core, n, n, True), [values])

    with ranks.agreed():
        csr = a.tocsr() if scipy.sparse.issparse(a) else scipy.sparse.csr_matrix(a)
        index = np.int32 if csr.indices.dtype == np.int32 else np.int64
        views = [
            host_view(csr.indptr, np.int64 if csr.indptr.dtype != np.int32 else None),
            host_view(csr.indices[: csr.nnz], index),
            host_view(csr.data[: csr.nnz], dtype),
        ]
    return Rows(_core.Csr(*(view.core for view in views)), views)
