from typing import Any, ClassVar, Protocol

version: str

class _Monitor(Protocol):
    def __call__(self, iteration: int, relative_residual: float, load_case: int, /) -> bool: ...

class Array:
    def __init__(
        self, address: int, size: int, kind: str, item_bytes: int, on_gpu: bool, stream: int, /
    ) -> None: ...

class Dense:
    def __init__(self, values: Array, rows: int, cols: int, is_split_by_rows: bool, /) -> None: ...

class Csr:
    def __init__(self, starts: Array, columns: Array, values: Array, /) -> None: ...

class Memory: ...

class ContextOptions:
    names: ClassVar[list[str]]
    def __init__(self, texts: dict[str, str], /) -> None: ...

class SolverOptions:
    names: ClassVar[list[str]]
    def __init__(self, texts: dict[str, str], /) -> None: ...

class Context:
    def __init__(self, handle: int | None, options: ContextOptions, /) -> None: ...
    @property
    def gpu(self) -> int: ...

class Solver:
    def __init__(
        self,
        context: Context,
        a: Csr | Dense,
        options: SolverOptions,
        coordinates: Array,
        dimensions: int,
        near_null_space: Array,
        modes: int,
        fixed_unknowns: Array,
        fixed_values: Array,
        dofs: Array,
        /,
    ) -> None: ...
    def update(self, a: Csr, reuse: str, /) -> None: ...
    def solve(
        self,
        b: Array,
        x: Array,
        columns: int,
        monitor: _Monitor | None,
        checkpoint: bytes,
        every: int,
        resume: bool,
        /,
    ) -> dict[str, Any]: ...
    def precondition(self, r: Array, z: Array, columns: int, /) -> None: ...
    def reactions(self, b: Array, x: Array, columns: int, /) -> list[float]: ...
    def setup(self) -> dict[str, Any]: ...

def gemm(
    context: Context,
    alpha: float,
    a: Dense,
    transpose_a: bool,
    b: Dense,
    transpose_b: bool,
    beta: float,
    c: Dense,
    same_bits: bool,
    /,
) -> Memory: ...
def scan(context: Context, input: Array, output: Array, op: int, exclusive: bool, /) -> None: ...
def group(
    context: Context, input: Array, flags: Array | None, outputs: list[Array], /
) -> list[int]: ...
def read(
    context: Context, name: bytes, format: str, symmetric: bool, part: int | None, /
) -> tuple[int, int, list[Memory], list[str]] | None: ...
