//! The crate, as its users call it. `compile_fail.md` has what they must not be able to write.

mod loops;
mod panics;
mod pools;
mod support;
mod tasks;
