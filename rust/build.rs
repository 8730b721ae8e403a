//! Compiles the C++ core, as `src/CMakeLists.txt` and `src/platform/sources.cmake` would.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The files of `src/platform` that only some systems take.
const SYSTEM_FILES: [&str; 10] = [
    "affinity",
    "cgroup",
    "linux",
    "macos",
    "portable",
    "posix",
    "posix_threads",
    "win32",
    "win32_threads",
    "windows",
];

/// Sources for libraries that the crate does without.
const OPTIONAL_PREFIXES: [&str; 2] = ["hwloc", "tracy"];

const OLD_LIBCXX: &str = "#include <version>\nstatic_assert(_LIBCPP_VERSION < 200000);";
const WINPTHREADS: &str = "#include <mutex>\nint version = __WINPTHREADS_VERSION_MAJOR;";
const OS_SYNC: &str = r#"
#pragma clang diagnostic error "-Wunguarded-availability-new"
#include <os/os_sync_wait_on_address.h>
int wake() { return os_sync_wake_by_address_all(0, 4, OS_SYNC_WAKE_BY_ADDRESS_NONE); }
"#;

fn cargo_says(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

fn write_source(name: &str, text: &str) -> PathBuf {
    let path = Path::new(&cargo_says("OUT_DIR")).join(name);
    fs::write(&path, text).expect("cannot write to OUT_DIR");
    path
}

fn compiles(build: &cc::Build, text: &str) -> bool {
    let mut probe = build.clone();
    probe.cargo_metadata(false).cargo_warnings(false);
    probe.file(write_source("probe.cpp", text));
    probe.try_compile_intermediates().is_ok()
}

/// Which of `SYSTEM_FILES` the target takes.
fn back_end(build: &cc::Build) -> Vec<&'static str> {
    match cargo_says("CARGO_CFG_TARGET_OS").as_str() {
        "linux" => vec!["linux", "affinity", "cgroup", "posix", "posix_threads"],
        "windows" if compiles(build, WINPTHREADS) => vec!["windows", "win32", "posix_threads"],
        "windows" => vec!["windows", "win32", "win32_threads"],
        "macos" if compiles(build, OS_SYNC) => vec!["macos", "posix", "posix_threads"],
        _ => vec!["portable", "posix", "posix_threads"],
    }
}

fn find_sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).expect("cannot list the C++ sources") {
        let path = entry.expect("cannot list the C++ sources").path();
        if path.is_dir() {
            find_sources(&path, found);
        } else if path.extension().is_some_and(|kind| kind == "cpp") {
            found.push(path);
        }
    }
}

fn main() {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=src");

    let mut build = cc::Build::new();
    build.cpp(true).std("c++20").includes(["include", "src"]);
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

    let chosen = back_end(&build);
    if chosen.contains(&"portable") {
        build.define("FILCH_PORTABLE", None);
    }
    if chosen.contains(&"windows") {
        println!("cargo::rustc-link-lib=synchronization");
    }

    let mut sources = Vec::new();
    find_sources(Path::new("src"), &mut sources);
    sources.sort();

    // One translation unit inlines more, and builds faster.
    let mut unity = String::new();
    for path in sources {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_platform = path.starts_with("src/platform");
        let is_system_file = is_platform && SYSTEM_FILES.contains(&&*name);
        let is_optional = OPTIONAL_PREFIXES.iter().any(|each| name.starts_with(each));
        if is_optional || (is_system_file && !chosen.contains(&&*name)) {
            continue;
        }
        if is_platform && chosen.contains(&"windows") {
            // The macros of <windows.h> must not reach the rest.
            build.file(&path);
        } else {
            let within = path.strip_prefix("src").expect("it was found there");
            unity += &format!("#include <{}>\n", within.display());
        }
    }
    build.file(write_source("filch.cpp", &unity));
    build.compile("filch");
}
