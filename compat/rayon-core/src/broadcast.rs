//! One call on each thread of a pool.

use crate::call;
use crate::registry::{self, Registry};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

/// What a broadcast tells each of its calls.
#[derive(Debug)]
pub struct BroadcastContext<'a> {
    index: usize,
    num_threads: usize,
    stays_in_its_call: PhantomData<&'a mut dyn Fn()>,
}

impl BroadcastContext<'_> {
    pub(crate) fn new(registry: &Registry, index: usize) -> Self {
        Self {
            index,
            num_threads: registry.threads,
            stays_in_its_call: PhantomData,
        }
    }

    /// This thread's index, which is below [`Self::num_threads`].
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many threads the broadcast goes to.
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.num_threads
    }
}

/// Calls `body` on each thread of the current pool, and returns the results by index. A thread makes
/// its call when it next runs out of its own work, idle or in a wait.
///
/// # Panics
///
/// Once all the calls have ended, the panic with the lowest index is resumed.
pub fn broadcast<OP, R>(body: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    registry::with_current(|registry| broadcast_in(registry, body))
}

/// As [`broadcast`], but it returns at once. Panics go where those of [`spawn`](crate::spawn) do.
pub fn spawn_broadcast<OP>(body: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    registry::with_current(|registry| spawn_broadcast_in(registry, body));
}

pub(crate) fn broadcast_in<R: Send>(
    registry: &Registry,
    body: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    let outcomes: Vec<_> = (0..registry.threads).map(|_| Mutex::new(None)).collect();
    let one_call = |index: usize| {
        let outcome = call::catch(|| body(BroadcastContext::new(registry, index)));
        *outcomes[index]
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = Some(outcome);
    };
    // SAFETY: what the calls borrow outlives the wait.
    registry.with_latch(|pending| unsafe { registry.send_to_all(Some(pending), one_call) });
    let taken = outcomes
        .into_iter()
        .map(|each| each.into_inner().ok().flatten());
    taken
        .map(|each| call::resume(each.expect("every call has ended")))
        .collect()
}

pub(crate) fn spawn_broadcast_in(
    registry: &Registry,
    body: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static,
) {
    let one_call =
        move |index| registry.handling_panics(|| body(BroadcastContext::new(registry, index)));
    // SAFETY: the calls borrow only the registry, which is drained before it goes.
    unsafe { registry.send_to_all(None, one_call) };
}
