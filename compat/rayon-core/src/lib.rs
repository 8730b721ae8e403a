//! Rayon's scheduler interface, on filch. The crate `rayon` builds its parallel iterators on this
//! and re-exports it. `docs/how-to/rayon.md` in the repository says how to switch, and what differs.
//!
//! Each call uses the pool of the work that makes it, else the global pool. A thread that waits
//! runs only the work that its wait needs, and broadcasts.

mod bridge;
mod broadcast;
mod builder;
mod call;
mod configuration;
mod error;
mod fifo;
mod join;
mod registry;
mod scope;
mod spawn;
mod thread_pool;
mod threads;

// It links the core.
use filch as _;

pub use broadcast::{BroadcastContext, broadcast, spawn_broadcast};
pub use builder::ThreadPoolBuilder;
#[allow(deprecated)]
pub use configuration::{Configuration, initialize};
pub use error::ThreadPoolBuildError;
pub use join::{FnContext, join, join_context};
pub use registry::{
    Yield, current_num_threads, current_thread_has_pending_tasks, current_thread_index,
    max_num_threads, yield_local, yield_now,
};
pub use scope::{Scope, ScopeFifo, in_place_scope, in_place_scope_fifo, scope, scope_fifo};
pub use spawn::{spawn, spawn_fifo};
pub use thread_pool::ThreadPool;
pub use threads::ThreadBuilder;
