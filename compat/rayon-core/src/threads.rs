//! The threads that the crate supplies to a pool, and their end.

use crate::bridge;
use crate::registry::Registry;
use std::sync::Arc;
use std::{fmt, io, mem, thread};

/// One of a pool's threads, for a [spawn handler](crate::ThreadPoolBuilder::spawn_handler) to run.
pub struct ThreadBuilder {
    pub(crate) registry: Arc<Registry>,
    pub(crate) index: usize,
    pub(crate) name: Option<String>,
    pub(crate) stack_size: Option<usize>,
}

impl ThreadBuilder {
    /// Its index in the pool.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name that it should have.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The stack that it should have, in bytes.
    pub fn stack_size(&self) -> Option<usize> {
        self.stack_size
    }

    /// Works for the pool until that has been dropped and has no tasks left.
    pub fn run(self) {
        // SAFETY: there is one `ThreadBuilder` for each index, and this consumes it.
        unsafe { bridge::filch_rayon_run_thread(self.registry.pool(), self.index) };
    }

    pub(crate) fn std_builder(&self) -> thread::Builder {
        let mut builder = thread::Builder::new();
        if let Some(name) = &self.name {
            builder = builder.name(name.clone());
        }
        self.stack_size
            .into_iter()
            .fold(builder, thread::Builder::stack_size)
    }
}

impl fmt::Debug for ThreadBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ThreadBuilder")
            .field("index", &self.index)
            .field("name", &self.name)
            .field("stack_size", &self.stack_size)
            .finish()
    }
}

/// How a builder makes threads. Users cannot name this trait, and so cannot implement it.
pub trait ThreadSpawn {
    /// Whether the user has asked for no particular way.
    const IS_DEFAULT: bool;
    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()>;
}

#[derive(Debug, Default)]
pub struct DefaultSpawn;

impl ThreadSpawn for DefaultSpawn {
    const IS_DEFAULT: bool = true;
    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()> {
        thread.std_builder().spawn(|| thread.run()).map(drop)
    }
}

#[derive(Debug)]
pub struct CustomSpawn<F>(pub(crate) F);

impl<F: FnMut(ThreadBuilder) -> io::Result<()>> ThreadSpawn for CustomSpawn<F> {
    const IS_DEFAULT: bool = false;
    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()> {
        self.0(thread)
    }
}

/// Ends a pool's threads once they have run every task. That takes a thread of its own, since the
/// tasks may be waiting for this one. If the system refuses that, this one waits if it can.
pub(crate) fn end_later(registry: &Arc<Registry>) {
    let shared = Arc::clone(registry);
    let end = move || bridge::filch_rayon_shut_down(shared.pool());
    match (thread::Builder::new().spawn(end), registry.index()) {
        (Ok(_), _) => {}
        (Err(_), None) => bridge::filch_rayon_shut_down(registry.pool()),
        (Err(_), Some(_)) => mem::forget(Arc::clone(registry)),
    }
}
