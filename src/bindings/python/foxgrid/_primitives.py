"""Scan, select and partition of one array, which may be spread over the ranks in order."""

from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arrays import View, borrow, borrow_result, device_options, is_on_gpu, new_like, on_host
from ._options import option_texts
from ._ranks import Ranks

_OPERATORS = "sum", "prod", "min", "max"  # in the order of the library's BuiltinOp


def scan(
    values: Any,
    *,
    op: str = "sum",
    exclusive: bool = False,
    out: Any = None,
    comm: Any = None,
    **options: Any,
) -> Any:
    """Returns the running totals. Their bits do not depend on the ranks, threads or device.

    Args:
        values: A 1-D array of integers, float32 or float64, on the host or on a GPU.
        op: "sum", "prod", "min" or "max". Sums and products of integers widen to 64 bits, and
            then wrap around, as NumPy's do.
        exclusive: Leave each item out of its own total.
        out: An array to hold the totals. It may be `values`, if they have the same type.
        comm: An mpi4py communicator. Each rank passes its items, and gets their totals.
        **options: `threads`, `device`, `gpu`, `transport` and `simd`.
    """
    ranks = Ranks(comm)
    with ranks.agreed():
        if op not in _OPERATORS:
            raise ValueError(f"op must be one of {'|'.join(_OPERATORS)}, not {op!r}")
        items = _items(values)
        kind = "i" if items.dtype.kind == "b" else items.dtype.kind
        dtype = np.dtype(f"{kind}8") if op in ("sum", "prod") and kind != "f" else items.dtype
        result = new_like(values, items, dtype) if out is None else out
        totals = borrow_result(result, items, dtype)
    ranks.require_same("op", op)
    context = _context_for(values, items, ranks, options)
    _core.scan(context, items.core, totals.core, _OPERATORS.index(op), bool(exclusive))
    return result


def select(
    values: Any, flags: Any = None, *, unique: bool = False, comm: Any = None, **options: Any
) -> Any:
    """Returns the items that are kept, in their order. Give either `flags` or `unique`.

    Args:
        values: A 1-D array of integers, float32 or float64, on the host or on a GPU.
        flags: A boolean for each item, such as `values > 0`. True keeps it.
        unique: Drop each item that equals the one before it, on whichever rank that is.
        comm: An mpi4py communicator. Each rank passes its items, and gets those that are kept.
        **options: `threads`, `device`, `gpu`, `transport` and `simd`.
    """
    ranks = Ranks(comm)
    with ranks.agreed():
        if (flags is None) != bool(unique):
            raise TypeError("select needs either flags or unique=True")
    ranks.require_same("unique", bool(unique))
    return _groups(values, flags, 1, ranks, options)[0]


def partition(values: Any, flags: Any, *, comm: Any = None, **options: Any) -> tuple[Any, Any]:
    """Returns the items whose flags are True, and the others, each in their order.

    The arguments are those of `select`.
    """
    ranks = Ranks(comm)
    with ranks.agreed():
        if flags is None:
            raise TypeError("partition needs flags")
    chosen, others = _groups(values, flags, 2, ranks, options)
    return chosen, others


def _items(values: Any) -> View:
    items = borrow(values, "values", (1,))
    if items.dtype.kind == "f" and items.dtype.itemsize not in (4, 8):
        raise TypeError(f"values must hold integers, float32 or float64, not {items.dtype}")
    return items


def _flags(flags: Any) -> View:
    if not is_on_gpu(flags):
        flags = on_host(flags, "flags", (1,)).astype(bool, copy=False)
    view = borrow(flags, "flags", (1,))
    if view.dtype.itemsize != 1:
        raise TypeError(f"flags on a GPU must have one byte each, but they are {view.dtype}")
    return replace(view, dtype=np.dtype(np.uint8))


def _context_for(values: Any, items: View, ranks: Ranks, options: dict[str, Any]) -> _core.Context:
    ranks.require_same("the type of values", items.dtype)
    with ranks.agreed():
        texts = option_texts(({"device": "cpu"} | device_options(values)) | options)
    return ranks.context(texts)


def _groups(
    values: Any, flags: Any, count: int, ranks: Ranks, options: dict[str, Any]
) -> list[Any]:
    with ranks.agreed():
        items = _items(values)
        marks = None if flags is None else _flags(flags)
        groups = [new_like(values, items, items.dtype) for _ in range(count)]
        views = [borrow_result(group, items, items.dtype) for group in groups]
    context = _context_for(values, items, ranks, options)
    outputs = [view.core for view in views]
    sizes = _core.group(context, items.core, None if marks is None else marks.core, outputs)
    return [group[:size] for group, size in zip(groups, sizes, strict=True)]
