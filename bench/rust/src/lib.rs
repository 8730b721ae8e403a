//! What the Rust peers share. Each becomes a static library that `peers/rust.cpp` drives, so the
//! clock, the checks and the kernels are those of the C++ contenders.

pub mod forks;

use std::ffi::c_void;
use std::ops::Range;

/// What a loop asks of its scheduler; see `workloads/slices.hpp`.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Plan {
    Standard,
    Uneven,
    Fixed,
    Dynamic,
}

/// A C++ loop body. It lives until the function that received it returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Body {
    call: extern "C" fn(*const c_void, usize, usize) -> f32,
    context: *const c_void,
}

// SAFETY: loop bodies are written to be called from several threads at once.
unsafe impl Send for Body {}
// SAFETY: as above.
unsafe impl Sync for Body {}

impl Body {
    pub fn run(self, slice: Range<usize>) -> f32 {
        (self.call)(self.context, slice.start, slice.end)
    }
}

/// Slice `index` of `count` even slices of `0..n`.
pub fn band(n: usize, index: usize, count: usize) -> Range<usize> {
    n * index / count..n * (index + 1) / count
}

/// A scheduler's two-way fork.
pub trait Join {
    /// What a branch needs in order to fork again.
    type Scope<'a>;

    fn root(body: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send) -> u64;

    /// Runs both, perhaps at once, and adds their results.
    fn join(
        scope: &mut Self::Scope<'_>,
        left: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
        right: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
    ) -> u64;
}

/// Defines `$peer`, a [`Join`] by a function that takes two closures and returns both results.
#[macro_export]
macro_rules! unscoped_join {
    ($peer:ident, $join:path) => {
        struct $peer;

        impl $crate::Join for $peer {
            type Scope<'a> = ();

            fn root(body: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send) -> u64 {
                body(&mut ())
            }

            #[inline(always)]
            fn join(
                _: &mut Self::Scope<'_>,
                left: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
                right: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
            ) -> u64 {
                let (a, b) = $join(move || left(&mut ()), move || right(&mut ()));
                a + b
            }
        }
    };
}

/// Stands in for what a peer does not offer.
pub struct Unsupported;

impl Unsupported {
    pub fn sum_slices(_: Plan, _: usize, _: Body) -> f32 {
        panic!("this peer has no loops")
    }
}

impl Join for Unsupported {
    type Scope<'a> = ();

    fn root(_: impl FnOnce(&mut ()) -> u64) -> u64 {
        panic!("this peer has no join")
    }

    fn join(_: &mut (), _: impl FnOnce(&mut ()) -> u64, _: impl FnOnce(&mut ()) -> u64) -> u64 {
        unreachable!()
    }
}

/// Defines the functions that `peers/rust.cpp` declares.
#[macro_export]
macro_rules! export_peer {
    (enter: $enter:path, join: $join:ty, loops: $loops:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn rust_enter(threads: usize, session: $crate::Body) {
            $enter(threads, move || {
                session.run(0..0);
            });
        }

        #[unsafe(no_mangle)]
        extern "C" fn rust_loop(plan: $crate::Plan, n: usize, body: $crate::Body) -> f32 {
            $loops(plan, n, body)
        }

        #[unsafe(no_mangle)]
        extern "C" fn rust_multiply(all: $crate::forks::Matrices, order: usize) -> u64 {
            <$join as $crate::Join>::root(|s| $crate::forks::multiply::<$join>(s, all, order))
        }

        $crate::export_peer!($join, rust_fib = fib, rust_queens = queens);
        $crate::export_peer!($join, rust_skynet = skynet, rust_tree = tree);
    };
    ($join:ty, $($symbol:ident = $recursion:ident),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $symbol(size: u64) -> u64 {
            <$join as $crate::Join>::root(|s| $crate::forks::$recursion::<$join>(s, size))
        }
    )+};
}
