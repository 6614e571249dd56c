"""Reading matrices."""

import os
import warnings
from typing import Any

import numpy as np
import scipy.sparse

from . import _core
from ._arrays import adopt
from ._options import option_texts
from ._ranks import Ranks

_PARTS = {"matrix": None, "rhs": 0, "guess": 1, "coords": 2}  # as the library's Input::Part


def read(
    name: str | os.PathLike[str],
    *,
    part: str = "matrix",
    format: str = "auto",
    symmetric: bool = False,
    comm: Any = None,
    **options: Any,
) -> Any:
    """Reads any file that the command does, in float64. What had to be assumed gives a warning.

    Returns a SciPy CSR matrix if the file is sparse, and else a NumPy array, which is 1-D if it
    has one column.

    Args:
        name: A file, "FILE:/name" for one of its objects, or a generator such as "gen:iota:9".
        part: "matrix", or what a system's file holds beside it: "rhs", "guess" or "coords".
        format: By default it is found from the content.
        symmetric: Mirror a file that holds one triangle without saying so.
        comm: An mpi4py communicator. Each rank gets a block of the rows. Matrices and vectors with
            equally many rows are dealt out alike.
        **options: `threads` and the other options of a context.
    """
    ranks = Ranks(comm)
    with ranks.agreed():
        if part not in _PARTS:
            raise ValueError(f"part must be one of {'|'.join(_PARTS)}, not {part!r}")
        path, texts = os.fsencode(name), option_texts({"device": "cpu"} | options)
    ranks.require_same("part", part)
    found = _core.read(ranks.context(texts), path, str(format), bool(symmetric), _PARTS[part])
    if found is None:
        raise ValueError(f"{os.fsdecode(name)} holds no {part}")
    all_rows, cols, (values, *indices), notes = found
    for note in notes:
        warnings.warn(f"assumed: {note}", stacklevel=2)

    rows, data = ranks.block_counts(all_rows)[ranks.rank], adopt(values, np.float64)
    if indices:
        lists = data, *(adopt(memory, np.int64) for memory in indices)
        return scipy.sparse.csr_matrix(lists, shape=(rows, cols))
    return data if cols == 1 else data.reshape((rows, cols), order="F")
