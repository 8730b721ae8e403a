//! The C++ compiler, as the build scripts of `filch` and of `rayon-core` both need it.

use std::path::{Path, PathBuf};
use std::{env, fs};

const OLD_LIBCXX: &str = "#include <version>\nstatic_assert(_LIBCPP_VERSION < 200000);";

pub fn cargo_says(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

pub fn write_source(name: &str, text: &str) -> PathBuf {
    let path = Path::new(&cargo_says("OUT_DIR")).join(name);
    fs::write(&path, text).expect("cannot write to OUT_DIR");
    path
}

pub fn compiles(build: &cc::Build, text: &str) -> bool {
    let mut probe = build.clone();
    probe.cargo_metadata(false).cargo_warnings(false);
    probe.file(write_source("probe.cpp", text));
    probe.try_compile_intermediates().is_ok()
}

/// For sources that include the core's private headers. `root` is the repository.
pub fn for_core(root: &Path) -> cc::Build {
    let mut build = cc::Build::new();
    build.cpp(true).std("c++20");
    for folder in [root.join("include"), root.join("src")] {
        println!("cargo::rerun-if-changed={}", folder.display());
        build.include(folder);
    }
    build.define("NDEBUG", None).warnings(false);
    let compiler = build.get_compiler();
    if compiler.is_like_msvc() {
        build.flag("/EHsc");
    } else {
        build.flag_if_supported("-fno-semantic-interposition");
    }
    if compiler.is_like_gnu() {
        build.flag("--param=inline-unit-growth=200"); // src/CMakeLists.txt says why
    }
    if compiler.is_like_clang() && compiles(&build, OLD_LIBCXX) {
        build.flag("-fexperimental-library");
    }
    build
}
