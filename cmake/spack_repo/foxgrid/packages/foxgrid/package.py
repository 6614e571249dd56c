"""A recipe for Spack 1.0 or later, which builds the clone that it lies in. It has not been run."""

from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

# A variant, and the package that CMake then needs or must not use.
OPTIONAL = {"command": "CLI11", "hdf5": "HDF5", "libarchive": "LibArchive", "matio": "Matio"}


class Foxgrid(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Matrix products and linear solvers over MPI ranks, on CPUs and GPUs."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("command", default=True, description="Build the foxgrid command")
    variant("hdf5", default=True, description="Read and write HDF5")
    variant("libarchive", default=True, description="Read .npz, tar, bzip2, xz and zstd")
    variant("matio", default=True, description="Read MATLAB files before version 7.3")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:")
    depends_on("openblas")
    depends_on("highway@1:")
    depends_on("metis@5:")
    depends_on("fmt@9: +pic")
    depends_on("fast-float")
    depends_on("zlib-api")
    depends_on("cli11@2:", when="+command")
    depends_on("nlohmann-json@3:", when="+command")
    depends_on("hdf5+mpi", when="+hdf5")
    depends_on("libarchive@3.3.3:", when="+libarchive")
    depends_on("matio", when="+matio")
    depends_on("cuda@12:", when="+cuda")
    depends_on("nccl", when="+cuda")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPUs, as in cuda_arch=90")

    def cmake_args(self) -> list[str]:
        args = [self.define_from_variant("FOXGRID_CUDA", "cuda")]
        for name, package in OPTIONAL.items():
            choice = "REQUIRE" if self.spec.satisfies(f"+{name}") else "DISABLE"
            args.append(self.define(f"CMAKE_{choice}_FIND_PACKAGE_{package}", True))
        if self.spec.satisfies("+cuda"):
            architectures = self.spec.variants["cuda_arch"].value
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
        return args
