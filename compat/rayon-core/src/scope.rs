//! Tasks that may borrow, since the call that made their scope waits for them.

use crate::bridge::Latch;
use crate::broadcast::BroadcastContext;
use crate::call::{self, Panic};
use crate::fifo;
use crate::registry::{self, Registry};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};
use std::{fmt, panic, ptr};

/// Spawns tasks that may borrow whatever outlives `'scope`. See [`scope`].
#[derive(Debug)]
pub struct Scope<'scope>(Tasks<'scope>);

/// The same, with each thread's tasks started in the order in which it spawned them.
#[derive(Debug)]
pub struct ScopeFifo<'scope>(Tasks<'scope>);

pub(crate) struct Tasks<'scope> {
    /// Both outlive every reference to this.
    registry: *const Registry,
    pending: *const Latch,
    first_panic: Mutex<Option<Panic>>,
    /// Invariant: a `'scope` that could shrink would let a task borrow a local of the body.
    lifetime: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

// SAFETY: any thread may spawn into a pool and count on a latch.
unsafe impl Sync for Tasks<'_> {}
// SAFETY: as above.
unsafe impl Send for Tasks<'_> {}

impl<'scope> Tasks<'scope> {
    fn parts(&self) -> (&Registry, &Latch) {
        // SAFETY: see the fields.
        unsafe { (&*self.registry, &*self.pending) }
    }

    fn attempt<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let keep_first = |payload| {
            self.first_panic
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .get_or_insert(payload);
        };
        call::catch(body).map_err(keep_first).ok()
    }

    /// `scope` is what holds `self`.
    fn spawn<S: Sync>(&self, scope: &S, is_fifo: bool, task: impl FnOnce(&S) + Send + 'scope) {
        let (registry, pending) = self.parts();
        let task = move || _ = self.attempt(|| task(scope));
        // SAFETY: the task is `Send`. The scope and `'scope` outlive the wait for the latch.
        unsafe {
            if is_fifo || registry.is_breadth_first {
                registry.spawn(Some(pending), fifo::in_turn(self, Box::new(task)));
            } else {
                registry.spawn(Some(pending), task);
            }
        }
    }

    fn broadcast<S: Sync>(
        &self,
        scope: &S,
        body: impl Fn(&S, BroadcastContext<'_>) + Send + Sync + 'scope,
    ) {
        let (registry, pending) = self.parts();
        let one_call =
            move |index| _ = self.attempt(|| body(scope, BroadcastContext::new(registry, index)));
        // SAFETY: as in `spawn`.
        unsafe { registry.send_to_all(Some(pending), one_call) };
    }
}

impl fmt::Debug for Tasks<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "in a pool of {}", self.parts().0.threads)
    }
}

impl<'scope> Scope<'scope> {
    /// Queues `task`, which may spawn more. A thread runs its own newest task first.
    pub fn spawn<BODY: FnOnce(&Scope<'scope>) + Send + 'scope>(&self, task: BODY) {
        self.0.spawn(self, false, task);
    }

    /// Queues a call of `body` for each thread of the pool.
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.broadcast(self, body);
    }
}

impl<'scope> ScopeFifo<'scope> {
    /// Queues `task`, which may spawn more.
    pub fn spawn_fifo<BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope>(&self, task: BODY) {
        self.0.spawn(self, true, task);
    }

    /// Queues a call of `body` for each thread of the pool.
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.broadcast(self, body);
    }
}

/// One of the two kinds of scope.
pub(crate) trait Kind<'scope> {
    fn new(tasks: Tasks<'scope>) -> Self;
    fn tasks(&self) -> &Tasks<'scope>;
}

impl<'scope> Kind<'scope> for Scope<'scope> {
    fn new(tasks: Tasks<'scope>) -> Self {
        Self(tasks)
    }
    fn tasks(&self) -> &Tasks<'scope> {
        &self.0
    }
}

impl<'scope> Kind<'scope> for ScopeFifo<'scope> {
    fn new(tasks: Tasks<'scope>) -> Self {
        Self(tasks)
    }
    fn tasks(&self) -> &Tasks<'scope> {
        &self.0
    }
}

/// Calls `body` on this thread, with a scope whose tasks go to `registry`.
pub(crate) fn scope_in<'scope, S: Kind<'scope>, R>(
    registry: &Registry,
    body: impl FnOnce(&S) -> R,
) -> R {
    let mut place = None; // out here, since tasks use the scope after `body` has returned
    let result = registry.with_latch(|pending| {
        let scope: &S = place.insert(S::new(Tasks {
            registry,
            pending: ptr::from_ref(pending),
            first_panic: Mutex::new(None),
            lifetime: PhantomData,
        }));
        scope.tasks().attempt(|| body(scope))
    });
    let first_panic = place.and_then(|scope| scope.tasks().first_panic.lock().ok()?.take());
    match first_panic {
        Some(payload) => panic::resume_unwind(payload),
        None => result.expect("the body did not panic"),
    }
}

/// Calls `body` in the current pool, waits for every task that is spawned in the scope, and returns
/// the result of `body`.
///
/// # Panics
///
/// Every task runs even if `body` or another task panics. The first panic is then resumed.
pub fn scope<'scope, OP, R>(body: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    registry::with_current(|registry| registry.run(|_| scope_in(registry, body)))
}

/// As [`scope`], with a [`ScopeFifo`].
pub fn scope_fifo<'scope, OP, R>(body: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
    R: Send,
{
    registry::with_current(|registry| registry.run(|_| scope_in(registry, body)))
}

/// As [`scope`], but `body` stays on this thread, and outside the pool if this thread is.
pub fn in_place_scope<'scope, OP, R>(body: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R,
{
    registry::with_current(|registry| scope_in(registry, body))
}

/// As [`in_place_scope`], with a [`ScopeFifo`].
pub fn in_place_scope_fifo<'scope, OP, R>(body: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R,
{
    registry::with_current(|registry| scope_in(registry, body))
}
