"""Dense products."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import View, adopt, host_view, on_host
from ._options import named_precision, option_texts, precision_of
from ._ranks import Ranks

_NO_VALUES = _core.Array(0, 0, "f", 0, False, 0)


class _Operand:
    """The library stores column after column, so NumPy's rows are the columns of the transpose."""

    def __init__(self, rows: NDArray[Any], name: str, dtype: np.dtype[Any], ranks: Ranks) -> None:
        ranks.require_same(f"the number of columns of {name}", rows.shape[1])
        self.counts = ranks.gather(rows.shape[0])
        self.shape = sum(self.counts), rows.shape[1]
        with ranks.agreed():
            rows = rows.astype(dtype, copy=False)
        self._rows = ranks.move_rows(rows, self.counts, ranks.block_counts(self.shape[0]))
        self._ranks = ranks
        self._view: View | None = None
        self.is_by_columns = ranks.size == 1 and name != "c" and not self._rows.flags.c_contiguous

    def stored(self) -> _core.Dense:
        """The matrix if it lies by columns, and else its transpose. It borrows from this object."""
        rows, cols = self.shape if self.is_by_columns else self.shape[::-1]
        with self._ranks.agreed():
            self._view = host_view(self._rows if self.is_by_columns else self._rows.T)
        return _core.Dense(self._view.core, rows, cols, False)


def gemm(
    A: ArrayLike,
    B: ArrayLike,
    *,
    alpha: float = 1.0,
    beta: float = 0.0,
    c: ArrayLike | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    same_bits: bool = False,
    precision: str | None = None,
    comm: Any = None,
    **options: Any,
) -> NDArray[Any]:
    """Returns alpha A B + beta c as a new array, by Fox's algorithm.

    Args:
        A, B: The factors, in the host's memory.
        alpha, beta, c: The scalars, and the matrix that is added. It is not changed.
        transpose_a, transpose_b: Use that factor's transpose.
        same_bits: Give the same bits on any ranks, threads, instruction set and device.
        precision: "f32" or "f64". The default is f32 only if all the matrices hold float32.
        comm: An mpi4py communicator. Each rank passes its rows of each matrix, as it is before any
            transposition. It gets the rows that it gave of c, or else of A. With `transpose_a`
            and no c, they are dealt out evenly.
        **options: `threads`, `device`, `gpu`, `transport` and `simd`.
    """
    ranks = Ranks(comm)
    with ranks.agreed():
        given = {"A": A, "B": B} | ({} if c is None else {"c": c})
        arrays = {name: on_host(matrix, name, (2,)) for name, matrix in given.items()}
        named, texts = named_precision(precision), option_texts(options)
        alpha, beta = float(alpha), float(beta)
        if beta != 0 and c is None:
            raise ValueError("beta needs c, the matrix that it scales")
    flags = bool(transpose_a), bool(transpose_b), bool(same_bits)
    ranks.require_same("the options of gemm", (list(arrays), precision, repr((alpha, beta)), flags))
    own = precision_of([array.dtype for array in arrays.values()]) if named is None else named
    dtype = precision_of(ranks.gather(own))
    context = ranks.context(texts)

    a, b, *added = (_Operand(array, name, dtype, ranks) for name, array in arrays.items())
    m, k = a.shape[::-1] if transpose_a else a.shape
    b_rows, n = b.shape[::-1] if transpose_b else b.shape
    if b_rows != k:
        raise ValueError(f"size mismatch: a {m} x {k} matrix cannot multiply a {b_rows} x {n} one")
    if added and added[0].shape != (m, n):
        raise ValueError(f"size mismatch: the product is {m} x {n}, but c is {added[0].shape}")

    # The library makes the transpose of the result, which is B'A'.
    product = _core.gemm(
        context,
        alpha,
        b.stored(),
        flags[1] != b.is_by_columns,
        a.stored(),
        flags[0] != a.is_by_columns,
        beta,
        added[0].stored() if beta != 0 else _core.Dense(_NO_VALUES, n, m, False),
        flags[2],
    )
    blocks = ranks.block_counts(m)
    wanted = added[0].counts if added else blocks if transpose_a else a.counts
    return ranks.move_rows(adopt(product, dtype).reshape(blocks[ranks.rank], n), blocks, wanted)
