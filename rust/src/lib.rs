//! A work-stealing scheduler: fork and join, scopes, loops, repeatable reductions and tasks, all on
//! one pool. A thread that waits runs only the work that its wait needs, so every call is safe
//! inside any other, and under a lock.
//!
//! ```
//! let mut squares = vec![0_u64; 1000];
//! filch::Loop::adaptive().for_each_mut(&mut squares, |i, square| *square = (i * i) as u64);
//!
//! let (sum, largest) = filch::join(
//!     || filch::parallel_reduce(0..squares.len(), 0, |i| squares[i], |a, b| a + b),
//!     || squares.iter().max(),
//! );
//! assert_eq!((sum, largest), (332_833_500, Some(&998_001)));
//! ```
//!
//! The free functions use the [`Pool`] of the work that calls them, else the [`default_pool`].
//!
//! # Panics
//!
//! The first panic stops the work that has not started, waits for what has, and is resumed in the
//! thread that waits. The pool stays usable. A call also panics, with the cause, if the scheduler
//! runs out of memory or meets a wait that could never end.

#![warn(missing_docs)]

mod call;
mod error;
mod ffi;
mod fold;
mod index;
mod join;
mod loops;
mod pool;
mod reduce;
mod scope;
mod spawn;
mod unwind;
mod zone;

pub use call::{Priority, blocking, with_priority};
pub use error::{Error, ErrorKind};
pub use fold::parallel_fold;
pub use index::LoopIndex;
pub use join::join;
pub use loops::{
    Loop, for_each_thread, parallel_for, parallel_for_chunks_mut, parallel_for_slices,
};
pub use pool::{Pool, PoolBuilder, Stats, current_worker, default_pool};
pub use reduce::{parallel_reduce, parallel_reduce_slices};
pub use scope::{Scope, scope};
pub use spawn::{JoinHandle, spawn};
pub use zone::zone;

#[cfg(doctest)]
#[doc = include_str!("../../docs/how-to/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../tests/compile_fail.md")]
struct CompileFail;
