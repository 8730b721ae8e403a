"""The Conan 2 recipe for the library in this checkout: `conan create packaging/conan`."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd, stdcpp_library
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load, rmdir, save
from conan.tools.gnu import PkgConfigDeps

CHECKOUT = Path(__file__).resolve().parent.parent.parent
EXPERIMENTAL = "-fexperimental-library"
CXXFLAGS_FILE = "res/cxxflags"


class Filch(ConanFile):
    name = "filch"
    description = "A work-stealing scheduler for C++20"
    license = "MIT"
    topics = ("parallelism", "scheduler", "thread-pool", "work-stealing")
    package_type = "library"
    settings = ("os", "arch", "compiler", "build_type")
    options = {"shared": [True, False], "with_hwloc": [True, False]}  # noqa: RUF012
    default_options = {"shared": False, "with_hwloc": False}  # noqa: RUF012

    def set_version(self) -> None:
        project = (CHECKOUT / "CMakeLists.txt").read_text(encoding="utf-8")
        self.version = re.findall(r"project\(filch VERSION (\S+)", project)[0]

    def export_sources(self) -> None:
        folders = ("cmake", "compat/openmp", "compat/pstl", "compat/watch", "include", "mpi", "src")
        for pattern in ("CMakeLists.txt", "LICENSE", *(f"{folder}/*" for folder in folders)):
            copy(self, pattern, CHECKOUT, self.export_sources_folder)

    def config_options(self) -> None:
        if self.settings.os == "Windows":  # a DLL cannot export a thread-local
            del self.options.shared
            self.package_type = "static-library"

    def requirements(self) -> None:
        if self.options.with_hwloc:
            self.requires("hwloc/[>=2.4 <3]")

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["FILCH_BUILD_CLI"] = False
        toolchain.cache_variables["FILCH_BUILD_TESTS"] = False
        toolchain.cache_variables["FILCH_OPENMP"] = False
        toolchain.cache_variables["FILCH_HWLOC"] = bool(self.options.with_hwloc)
        toolchain.generate()
        PkgConfigDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        package = Path(self.package_folder)
        copy(self, "LICENSE", self.source_folder, package / "licenses")
        # The build has found out whether this libc++ keeps std::stop_token behind a flag.
        targets = load(self, package / "lib/cmake/filch/filch-targets.cmake")
        save(self, package / CXXFLAGS_FILE, EXPERIMENTAL if EXPERIMENTAL in targets else "")
        for folder in ("lib/cmake", "lib/pkgconfig", "share"):  # Conan writes its own
            rmdir(self, package / folder)

    def package_info(self) -> None:
        self.cpp_info.libs = ["filch"]
        self.cpp_info.cxxflags = load(self, Path(self.package_folder, CXXFLAGS_FILE)).split()
        if self.settings.os == "Windows":
            self.cpp_info.system_libs = ["synchronization"]
        elif self.settings.os == "Linux":
            self.cpp_info.system_libs = ["pthread", "dl", "m"]
        runtime = stdcpp_library(self)
        if runtime and not self.options.get_safe("shared"):  # for programs in C
            self.cpp_info.system_libs.append(runtime)
