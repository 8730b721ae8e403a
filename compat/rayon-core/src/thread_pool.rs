use crate::broadcast::{BroadcastContext, broadcast_in, spawn_broadcast_in};
use crate::registry::{Registry, Yield};
use crate::scope::{Scope, ScopeFifo, scope_in};
use crate::spawn::spawn_in;
use crate::threads;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// A pool with threads of its own, from a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Most of
/// its methods are the crate's functions of the same names, for this pool.
///
/// Dropping it does not wait. Its threads end once they have run every task.
pub struct ThreadPool(pub(crate) Arc<Registry>);

impl ThreadPool {
    /// Builds a pool.
    #[deprecated(note = "use `ThreadPoolBuilder::build`")]
    #[allow(deprecated)]
    pub fn new(configuration: crate::Configuration) -> Result<ThreadPool, Box<dyn Error>> {
        configuration.build()
    }

    /// Calls `body` on one of the pool's threads, and waits for it. Calls inside it use this pool.
    pub fn install<OP, R>(&self, body: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        self.0.run(|_| body())
    }

    /// See [`join`](crate::join()).
    pub fn join<A, B, RA, RB>(&self, a: A, b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        self.install(|| crate::join(a, b))
    }

    /// See [`scope`](crate::scope()).
    pub fn scope<'scope, OP, R>(&self, body: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| scope_in(&self.0, body))
    }

    /// See [`scope_fifo`](crate::scope_fifo).
    pub fn scope_fifo<'scope, OP, R>(&self, body: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| scope_in(&self.0, body))
    }

    /// See [`in_place_scope`](crate::in_place_scope).
    pub fn in_place_scope<'scope, OP, R>(&self, body: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        scope_in(&self.0, body)
    }

    /// See [`in_place_scope_fifo`](crate::in_place_scope_fifo).
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, body: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        scope_in(&self.0, body)
    }

    /// See [`spawn`](crate::spawn()).
    pub fn spawn<OP: FnOnce() + Send + 'static>(&self, task: OP) {
        spawn_in(&self.0, false, task);
    }

    /// See [`spawn_fifo`](crate::spawn_fifo).
    pub fn spawn_fifo<OP: FnOnce() + Send + 'static>(&self, task: OP) {
        spawn_in(&self.0, true, task);
    }

    /// See [`broadcast`](crate::broadcast()).
    pub fn broadcast<OP, R>(&self, body: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        broadcast_in(&self.0, body)
    }

    /// See [`spawn_broadcast`](crate::spawn_broadcast).
    pub fn spawn_broadcast<OP>(&self, body: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        spawn_broadcast_in(&self.0, body);
    }

    /// The pool's size.
    #[inline]
    pub fn current_num_threads(&self) -> usize {
        self.0.threads
    }

    /// This thread's index. Like the next three, it gives `None` on a thread that is not this pool's.
    #[inline]
    pub fn current_thread_index(&self) -> Option<usize> {
        self.0.index()
    }

    /// See [`current_thread_has_pending_tasks`](crate::current_thread_has_pending_tasks).
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        self.0.has_pending_tasks()
    }

    /// See [`yield_now`](crate::yield_now).
    pub fn yield_now(&self) -> Option<Yield> {
        self.0.run_other_work(true)
    }

    /// See [`yield_local`](crate::yield_local).
    pub fn yield_local(&self) -> Option<Yield> {
        self.0.run_other_work(false)
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        threads::end_later(&self.0);
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ThreadPool")
            .field("num_threads", &self.0.threads)
            .finish()
    }
}
