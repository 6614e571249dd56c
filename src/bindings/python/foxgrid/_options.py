"""Sorts keyword arguments by the library's table of options."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core

_PRECISIONS: dict[str, np.dtype[Any]] = {"f32": np.dtype(np.float32), "f64": np.dtype(np.float64)}


def option_texts(options: Mapping[str, Any], *, for_solver: bool = False) -> dict[str, str]:
    """As the command would get them. None stands for the default."""
    names = _core.ContextOptions.names + (_core.SolverOptions.names if for_solver else [])
    for name in options:
        if name not in names:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(names)}")
    return {name: _text(value) for name, value in options.items() if value is not None}


def named_precision(precision: str | None) -> np.dtype[Any] | None:
    if precision is not None and precision not in _PRECISIONS:
        raise ValueError(f"precision must be f32 or f64, not {precision!r}")
    return None if precision is None else _PRECISIONS[precision]


def precision_of(dtypes: list[np.dtype[Any]]) -> np.dtype[Any]:
    """Single precision only if all the operands have it."""
    return _PRECISIONS["f32" if all(dtype.char == "f" for dtype in dtypes) else "f64"]


def _text(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return str(int(value) if is_whole else value)
