"""Arrays in the stand-in GPU's memory, which the host cannot touch, give the CPU's bits."""

import ctypes

import numpy as np
import pytest
from systems import laplacian, random

import foxgrid

CUDA = ctypes.CDLL(foxgrid._core.__file__)
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3
A = laplacian(12)
B = random(144)
int64 = np.dtype(np.int64)  # with zeros_like, this module is the arrays' library


def call(name, *arguments):
    words = (ctypes.c_void_p(word) if isinstance(word, int) else word for word in arguments)
    assert getattr(CUDA, name)(*words) == 0


def new_stream():
    stream = ctypes.c_void_p()
    call("cudaStreamCreateWithPriority", ctypes.byref(stream), 1, 0)
    return stream.value


class GpuArray:
    """Its values arrive by a copy on its own stream, which the stand-in runs only if awaited."""

    def __init__(self, values):
        self.host = np.asfortranarray(values)
        self.stream, size = new_stream(), self.host.nbytes
        staged, address = ctypes.c_void_p(), ctypes.c_void_p()
        call("cudaMalloc", ctypes.byref(staged), size)
        call("cudaMalloc", ctypes.byref(address), size)
        self.address = address.value
        call("cudaMemcpyAsync", staged, self.host.ctypes.data, size, TO_DEVICE, self.stream)
        call("cudaMemcpyAsync", address, staged, size, ON_DEVICE, self.stream)

    def __getitem__(self, part):
        return type(self)(self.get()[part])

    def __setitem__(self, _, other):
        call("cudaStreamSynchronize", other.stream)
        size = self.host.nbytes
        call("cudaMemcpyAsync", self.address, other.address, size, ON_DEVICE, self.stream)

    def get(self):
        values = np.empty_like(self.host)
        call(
            "cudaMemcpyAsync", values.ctypes.data, self.address, values.nbytes, TO_HOST, self.stream
        )
        call("cudaStreamSynchronize", self.stream)
        return values


class ByInterface(GpuArray):
    @property
    def __cuda_array_interface__(self):
        own = {"data": (self.address, False), "stream": self.stream, "version": 3}
        return self.host.__array_interface__ | own


class ByDlpack(GpuArray):
    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        """NumPy writes the capsule, for an array that it believes to be at that address."""
        assert stream == 1
        call("cudaStreamSynchronize", self.stream)
        memory = (ctypes.c_char * self.host.nbytes).from_address(self.address)
        return np.ndarray(self.host.shape, self.host.dtype, memory, order="F").__dlpack__()


def zeros_like(array, dtype=None):
    return type(array)(np.zeros_like(array.host, dtype))


either_protocol = pytest.mark.parametrize("array", [ByInterface, ByDlpack])


@either_protocol
@pytest.mark.parametrize("b", [B, random(144, 2)], ids=["vector", "columns"])
def test_a_solve(array, b):
    x = foxgrid.solve(A, array(b), precond="jacobi")
    assert np.array_equal(x.get(), foxgrid.solve(A, b, precond="jacobi", device="cpu"))


@either_protocol
def test_a_guess_and_the_preconditioner(array):
    solver = foxgrid.Solver(A, precond="jacobi", device="cuda")
    solver.solve(array(B), guess=array(solver.solve(B)))
    assert solver.result.iterations == 0
    assert np.array_equal(solver.precondition(array(B)).get(), B / 4)


@either_protocol
def test_scan_select_and_partition(array):
    values = np.arange(3000, dtype=np.int32) % 7
    assert np.array_equal(foxgrid.scan(array(values)).get(), np.cumsum(values))
    flags = values > 2
    assert np.array_equal(
        foxgrid.select(array(values), array(flags.view("u1"))).get(), values[flags]
    )
    _, others = foxgrid.partition(array(values), array(flags.view("u1")))
    assert np.array_equal(others.get(), values[~flags])


def test_what_cannot_be_used_in_place_is_refused():
    solver = foxgrid.Solver(A, precond="jacobi", device="cuda")
    with pytest.raises(TypeError, match="must hold float64 already, not float32"):
        solver.solve(ByDlpack(B.astype(np.float32)))
    by_rows = ByInterface(random(144, 2))
    by_rows.host = np.ascontiguousarray(by_rows.host)
    with pytest.raises(ValueError, match="column after column"):
        solver.solve(by_rows)
    with pytest.raises(ValueError, match="all be on the host, or all on the GPU"):
        solver.solve(ByDlpack(B), out=np.zeros(144))
    with pytest.raises(ValueError, match="runs on the CPU"):
        foxgrid.Solver(A, device="cpu").solve(ByInterface(B))
    with pytest.raises(ValueError, match="runs on GPU 1"):
        foxgrid.Solver(A, precond="jacobi", gpu=1).solve(ByDlpack(B))
    with pytest.raises(TypeError, match="A must be in the host's memory"):
        foxgrid.gemm(ByInterface(np.eye(2)), np.eye(2))
