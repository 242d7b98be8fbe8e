from spack.package import depends_on, install_tree, license, run_after, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Zydis(CMakePackage):  # type: ignore[misc]
    """A decoder of x86-64 instructions, which Sumac's tracer uses."""

    homepage = "https://zydis.re"
    git = "https://github.com/zyantific/zydis.git"

    license("MIT")

    version("4.0.0", tag="v4.0.0", submodules=True)

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.15:", type="build")

    def cmake_args(self) -> list[str]:
        unwanted = [self.define(f"ZYDIS_BUILD_{part}", False) for part in ["EXAMPLES", "TOOLS", "DOXYGEN"]]
        return [
            self.define("ZYDIS_BUILD_SHARED_LIB", True),
            self.define("CMAKE_POSITION_INDEPENDENT_CODE", True),
            *unwanted,
        ]

    @run_after("install")  # type: ignore[misc]
    def install_headers_of_zycore(self) -> None:
        """Zydis's headers include those of its submodule."""
        install_tree("dependencies/zycore/include", self.prefix.include)
