//! Compiles the C++ core, as `src/CMakeLists.txt` and `src/platform/sources.cmake` would.

mod compiler;

use compiler::{cargo_says, compiles, write_source};
use std::fs;
use std::path::{Path, PathBuf};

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

const WINPTHREADS: &str = "#include <mutex>\nint version = __WINPTHREADS_VERSION_MAJOR;";
const OS_SYNC: &str = r#"
#pragma clang diagnostic error "-Wunguarded-availability-new"
#include <os/os_sync_wait_on_address.h>
int wake() { return os_sync_wake_by_address_all(0, 4, OS_SYNC_WAKE_BY_ADDRESS_NONE); }
"#;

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

/// Recordings read debug information with this library, which comes with GCC.
fn link_libbacktrace(build: &mut cc::Build) {
    let mut compiler = build.get_compiler().to_command();
    let Ok(answer) = compiler.arg("-print-file-name=libbacktrace.a").output() else {
        return;
    };
    let library = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
    let header = library.with_file_name("include/backtrace.h");
    if !library.is_absolute() || !header.exists() {
        return;
    }
    // The compiler's folders have other files, which must not come first in a search.
    let folder = PathBuf::from(cargo_says("OUT_DIR"));
    for (from, name) in [(library, "libbacktrace.a"), (header, "backtrace.h")] {
        let bytes = fs::read(from).expect("cannot read libbacktrace");
        fs::write(folder.join(name), bytes).expect("cannot write to OUT_DIR");
    }
    build.include(folder).define("FILCH_BACKTRACE", None);
    println!("cargo::rustc-link-lib=static=backtrace");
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
    let mut build = compiler::for_core(Path::new("."));
    let chosen = back_end(&build);
    if chosen.contains(&"portable") {
        build.define("FILCH_PORTABLE", None);
    }
    if chosen.contains(&"windows") {
        println!("cargo::rustc-link-lib=synchronization");
        // Unoptimized, the library has more sections than an ordinary object file can number.
        let is_msvc = build.get_compiler().is_like_msvc();
        build.flag(if is_msvc { "/bigobj" } else { "-Wa,-mbig-obj" });
    }

    if chosen.contains(&"linux") {
        link_libbacktrace(&mut build);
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
