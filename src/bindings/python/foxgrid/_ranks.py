"""The processes that make a call together: an mpi4py communicator's, or this one alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core

T = TypeVar("T")
_Contexts = dict[object, _core.Context]
_lone_contexts: _Contexts = {}


class Ranks:
    """All methods are collective."""

    def __init__(self, comm: Any) -> None:
        if comm is not None and not (hasattr(comm, "py2f") and comm and comm.Is_intra()):
            raise TypeError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
        self._comm: Any = comm
        self.rank: int = 0 if comm is None else comm.rank
        self.size: int = 1 if comm is None else comm.size

    def gather(self, value: T) -> list[T]:
        return [value] if self.size == 1 else list(self._comm.allgather(value))

    @contextmanager
    def agreed(self) -> Iterator[None]:
        """An exception on any rank is raised on all. The block must not communicate."""
        try:
            yield
        except Exception as error:
            kinds = TypeError, ValueError, MemoryError
            kind = next((kind for kind in kinds if isinstance(error, kind)), RuntimeError)
            self.gather((kind, str(error)))
            raise
        failures: list[Any] = self.gather(None)
        for rank, failure in enumerate(failures):
            if failure is not None:
                raise failure[0](f"on rank {rank}: {failure[1]}")

    def require_same(self, what: str, value: object) -> None:
        first, *others = self.gather(value)
        for rank, other in enumerate(others, 1):
            if other != first:
                raise ValueError(
                    f"{what} must be the same on all ranks, "
                    f"but rank 0 has {first} and rank {rank} has {other}"
                )

    def context(self, texts: dict[str, str]) -> _core.Context:
        """It is kept as long as the communicator, since a GPU's takes long to make."""
        own = {name: texts[name] for name in _core.ContextOptions.names if name in texts}
        with self.agreed():
            options = _core.ContextOptions(own)
        key = tuple(self.gather(tuple(own.items())))
        contexts = _lone_contexts if self._comm is None else _contexts_of(self._comm)
        if key not in contexts:
            handle = None if self._comm is None else self._comm.py2f()
            contexts[key] = _core.Context(handle, options)
        return contexts[key]

    def block_counts(self, rows: int) -> list[int]:
        """The rows that each rank has of one of the library's dense matrices."""
        block = -(-rows // self.size)
        return [max(0, min(block, rows - rank * block)) for rank in range(self.size)]

    def move_rows(self, rows: NDArray[Any], held: list[int], wanted: list[int]) -> NDArray[Any]:
        """Deals a matrix's rows out anew. The lists have a count for each rank."""
        if held == wanted:
            return rows
        with self.agreed():
            rows = np.ascontiguousarray(rows)
            moved = np.empty((wanted[self.rank], rows.shape[1]), rows.dtype)
        from mpi4py import MPI

        row = MPI.BYTE.Create_contiguous(rows.shape[1] * rows.itemsize).Commit()
        sent, received = self._overlaps(held, wanted), self._overlaps(wanted, held)
        self._comm.Alltoallv([rows, sent, row], [moved, received, row])
        row.Free()
        return moved

    def _overlaps(self, own: list[int], others: list[int]) -> tuple[list[int], list[int]]:
        """How many of this rank's rows each rank has under the other counts, and from where."""
        bounds = np.clip(np.cumsum([0, *others]) - sum(own[: self.rank]), 0, own[self.rank])
        return np.diff(bounds).tolist(), bounds[:-1].tolist()


@cache
def _attribute_key() -> int:
    from mpi4py import MPI

    return int(MPI.Comm.Create_keyval())


def _contexts_of(comm: Any) -> _Contexts:
    contexts: _Contexts | None = comm.Get_attr(_attribute_key())
    if contexts is None:
        contexts = {}
        comm.Set_attr(_attribute_key(), contexts)
    return contexts
