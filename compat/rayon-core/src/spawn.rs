//! Tasks that nobody waits for.

use crate::fifo;
use crate::registry::{self, Registry};

/// Queues `task` in the current pool, and returns at once. A thread runs its own newest task first.
///
/// # Panics
///
/// A panic of `task` goes to the pool's [handler](crate::ThreadPoolBuilder::panic_handler).
pub fn spawn<F: FnOnce() + Send + 'static>(task: F) {
    registry::with_current(|registry| spawn_in(registry, false, task));
}

/// As [`spawn`], but the tasks of one thread start in the order in which it spawned them.
pub fn spawn_fifo<F: FnOnce() + Send + 'static>(task: F) {
    registry::with_current(|registry| spawn_in(registry, true, task));
}

pub(crate) fn spawn_in(registry: &Registry, is_fifo: bool, task: impl FnOnce() + Send + 'static) {
    let task = move || registry.handling_panics(task);
    // SAFETY: the task is `Send`, and borrows only the registry, which is drained before it goes.
    unsafe {
        if is_fifo || registry.is_breadth_first {
            registry.spawn(None, fifo::in_turn(registry, Box::new(task)));
        } else {
            registry.spawn(None, task);
        }
    }
}
