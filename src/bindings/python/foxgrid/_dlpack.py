"""Reads the description of an array from a DLPack capsule. NumPy does so only for the host."""

import ctypes
from typing import Any

import numpy as np

CUDA_DEVICE_TYPES = 2, 13  # a GPU's own memory, and managed memory
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_LEGACY_DEFAULT_STREAM = 1


class _Tensor(ctypes.Structure):
    """DLTensor, with which the capsule's DLManagedTensor starts."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_tensor_in = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def cuda_interface_of(array: Any) -> dict[str, Any]:
    """As __cuda_array_interface__ would have it. The memory is held by its entry "capsule"."""
    capsule = array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    tensor = _tensor_in(capsule, b"dltensor").contents
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError(f"DLPack's type {tensor.code}, with {tensor.bits} bits, is not supported")
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
    strides = tensor.strides[: tensor.ndim] if tensor.strides else None
    return {
        "data": ((tensor.data or 0) + tensor.byte_offset, False),
        "shape": tuple(tensor.shape[: tensor.ndim]),
        "strides": strides and tuple(stride * dtype.itemsize for stride in strides),
        "typestr": dtype.str,
        "stream": _LEGACY_DEFAULT_STREAM,
        "capsule": capsule,
    }
