//! Compiles the C++ half of the crate. The core itself comes with the crate `filch`.

#[path = "../../rust/compiler.rs"]
mod compiler;

fn main() {
    println!("cargo::rerun-if-changed=bridge.cpp");
    println!("cargo::rerun-if-changed=extra_splits.hpp");
    let mut build = compiler::for_core("../..".as_ref());
    build.file("bridge.cpp").compile("filch_rayon");
}
