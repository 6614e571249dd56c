"""Borrows the user's arrays, on the host or on a GPU, and makes results of the same kind."""

import math
import sys
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _dlpack


@dataclass(frozen=True)
class View:
    """Items that lie column after column. They are valid while this lives."""

    owner: object
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_writable: bool
    on_gpu: bool = False
    stream: int = 0

    @property
    def columns(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def core(self) -> _core.Array:
        kind, size = self.dtype.kind, math.prod(self.shape)
        return _core.Array(self.address, size, kind, self.dtype.itemsize, self.on_gpu, self.stream)


def gpu_index(array: Any) -> int | None:
    """The GPU that an array says it is on. Only DLPack tells that."""
    if not hasattr(array, "__dlpack_device__") or isinstance(array, np.ndarray):
        return None
    device_type, index = array.__dlpack_device__()
    return int(index) if device_type in _dlpack.CUDA_DEVICE_TYPES else None


def is_on_gpu(array: Any) -> bool:
    return gpu_index(array) is not None or hasattr(array, "__cuda_array_interface__")


def device_options(array: Any) -> dict[str, Any]:
    """Those of a context that can work on this array."""
    return {"device": "cuda", "gpu": gpu_index(array)} if is_on_gpu(array) else {}


def require_real(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {dtype}")


def on_host(array: Any, name: str, dimensions: tuple[int, ...]) -> NDArray[Any]:
    """As a NumPy array, which is a copy only if it has to be."""
    if is_on_gpu(array):
        raise TypeError(f"{name} must be in the host's memory, but it is on a GPU")
    if hasattr(array, "toarray"):
        array = array.toarray()
    elif hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        array = np.from_dlpack(array)
    result = np.asarray(array)
    require_real(result.dtype, name)
    _require_dimensions(result.shape, name, dimensions)
    return result


def host_view(array: NDArray[Any], dtype: DTypeLike = None) -> View:
    array = np.require(array, dtype or array.dtype.newbyteorder("="), ("F", "A"))
    return View(array, array.ctypes.data, array.shape, array.dtype, array.flags.writeable)


def borrow(array: Any, name: str, dimensions: tuple[int, ...], dtype: DTypeLike = None) -> View:
    """An array on the host is converted if it has to be. One on a GPU never is."""
    if not is_on_gpu(array):
        return host_view(on_host(array, name, dimensions), dtype)
    by_dlpack = gpu_index(array) is not None
    told = _dlpack.cuda_interface_of(array) if by_dlpack else array.__cuda_array_interface__
    shape, found = tuple(told["shape"]), np.dtype(told["typestr"])
    require_real(found, name)
    _require_dimensions(shape, name, dimensions)
    if not found.isnative or (dtype is not None and found != dtype):
        wanted = np.dtype(dtype or found.newbyteorder("="))
        raise TypeError(f"{name} is on a GPU, so it must hold {wanted} already, not {found}")
    if told.get("mask") is not None or not _is_by_columns(shape, told.get("strides"), found):
        raise ValueError(f"{name} is on a GPU, so it must be contiguous, column after column")
    address, is_read_only = told["data"]
    stream = told.get("stream") or 0
    # The interface's 1 is the legacy default stream, which is the library's 0.
    return View((array, told), address, shape, found, not is_read_only, True, stream * (stream > 1))


def new_like(array: Any, view: View, dtype: np.dtype[Any]) -> Any:
    """Zeros in the shape and the memory of an array. On a GPU, its own library makes them."""
    if not view.on_gpu:
        return np.zeros(view.shape, dtype, order="F")
    library = sys.modules.get(type(array).__module__.partition(".")[0])
    if library is None or not hasattr(library, "zeros_like"):
        raise TypeError(f"foxgrid cannot make a {type(array).__name__} for the result; pass out")
    if dtype == view.dtype:
        return library.zeros_like(array)
    return library.zeros_like(array, dtype=getattr(library, dtype.name))


def borrow_result(out: Any, like: View, dtype: np.dtype[Any]) -> View:
    if is_on_gpu(out) != like.on_gpu:
        raise ValueError("the arrays of one call must all be on the host, or all on the GPU")
    view = borrow(out, "out", (len(like.shape),))
    is_in_place = like.on_gpu or (isinstance(out, np.ndarray) and view.address == out.ctypes.data)
    if (view.shape, view.dtype) != (like.shape, dtype) or not (view.is_writable and is_in_place):
        raise ValueError(
            f"out must be a writable array of {dtype} with the shape {like.shape}, "
            "and contiguous, column after column"
        )
    return view


def adopt(memory: _core.Memory, dtype: DTypeLike) -> NDArray[Any]:
    """An array on the library's own memory."""
    return np.frombuffer(cast(bytearray, memory), dtype)


def _require_dimensions(shape: tuple[int, ...], name: str, allowed: tuple[int, ...]) -> None:
    if len(shape) not in allowed:
        counts = " or ".join(f"{count}-D" for count in allowed)
        raise ValueError(f"{name} must be {counts}, but its shape is {shape}")


def _is_by_columns(
    shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: np.dtype[Any]
) -> bool:
    if strides is None:  # row after row
        return 0 in shape or sum(length > 1 for length in shape) <= 1
    return 0 in shape or all(
        length == 1 or stride == math.prod(shape[:axis]) * dtype.itemsize
        for axis, (length, stride) in enumerate(zip(shape, strides, strict=True))
    )
