from pathlib import Path

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Sumac(CMakePackage):  # type: ignore[misc]
    """Matrix-free finite elements for PETSc, on CPUs and GPUs, with kernels that are generated at run time."""

    git = Path(__file__).resolve().parents[5].as_uri()  # The clone that holds this recipe.

    license("BSD-2-Clause")

    version("main", branch="main")

    # CUDA and ROCm are opened at run time, so no variant is needed for them. For vectors on a GPU, ask PETSc's.
    variant("petsc", default=True, description="Build the PETSc plugin")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("zydis@4:", when="target=x86_64:")
    depends_on("capstone@4:5", when="target=aarch64:")
    depends_on("pkgconfig", type="build", when="+petsc")
    depends_on("petsc@3.18: +double ~complex", when="+petsc")
    depends_on("mpi", when="+petsc ^petsc+mpi")

    def cmake_args(self) -> list[str]:
        arguments = [self.define_from_variant("SUMAC_WITH_PETSC", "petsc"), self.define("SUMAC_WITH_PROGRAMS", False)]
        if self.spec.satisfies("+petsc"):
            arguments += [self.define("PETSC_DIR", self.spec["petsc"].prefix), self.define("PETSC_ARCH", "")]
        if self.spec.satisfies("^mpi"):
            arguments.append(self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc))
        return arguments
