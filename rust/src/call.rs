//! Closures that stay in the caller's frame and are called at most once.

use crate::error::Error;
use crate::ffi::{self, Context, Status, TaskFn};
use crate::unwind::{Failure, Panic, catch, discard};
use std::mem;

pub(crate) enum Call<F, R> {
    Ready(F),
    Running,
    Returned(R),
    Panicked(Panic),
}

impl<F: FnOnce() -> R, R> Call<F, R> {
    #[inline]
    pub fn context(&mut self) -> Context {
        std::ptr::from_mut(self).cast()
    }

    /// # Safety
    ///
    /// `context` is a `Self` that nothing else uses meanwhile. Unless this is the thread that made
    /// it, `F` and `R` are `Send`.
    pub unsafe extern "C" fn run(context: Context) -> Status {
        // SAFETY: the caller's promise.
        let call = unsafe { &mut *context.cast::<Self>() };
        let Self::Ready(body) = mem::replace(call, Self::Running) else {
            return ffi::STOP;
        };
        let (end, status) = match catch(body) {
            Ok(result) => (Self::Returned(result), ffi::OK),
            Err(payload) => (Self::Panicked(payload), ffi::STOP),
        };
        mem::forget(mem::replace(call, end)); // `Running`, which the compiler cannot know
        status
    }

    /// Its panic, if any. Whatever else it holds is dropped.
    pub fn into_panic(self) -> Option<Panic> {
        match self {
            Self::Panicked(payload) => Some(payload),
            unused => {
                discard(unused);
                None
            }
        }
    }
}

/// Calls `body` on this thread, inside a function of the C interface.
///
/// # Safety
///
/// `wrapper` calls its callback at most once, with that context, on this thread, before it returns.
pub(crate) unsafe fn call_inside<F: FnOnce() -> R, R>(
    wrapper: impl FnOnce(TaskFn, Context) -> Status,
    body: F,
) -> R {
    let mut call = Call::Ready(body);
    let status = wrapper(Call::<F, R>::run, call.context());
    match call {
        Call::Returned(result) => result,
        Call::Panicked(payload) => Failure::Panic(payload).raise(()),
        unused => Failure::Scheduler(Error::last(status)).raise(unused),
    }
}

/// Calls `body` on this thread, and meanwhile lends the thread's slot in the pool. Queued work
/// then goes on while `body` waits for a file, a channel or a lock. In a
/// [bounded](crate::PoolBuilder::bounded) pool the thread keeps its index, and no other takes over.
///
/// ```
/// let pool = filch::Pool::new(1)?;
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let reader = pool.spawn(move || {
///     filch::spawn(move || sender.send(7));
///     filch::blocking(|| receiver.recv())
/// });
/// assert_eq!(reader.join(), Ok(7));
/// # Ok::<(), filch::Error>(())
/// ```
pub fn blocking<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: `filch_blocking` calls its body once, on this thread.
    unsafe { call_inside(|run, context| ffi::filch_blocking(run, context), body) }
}

/// Which work goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Gives way to all other work.
    Low = -1,
    /// That of a thread outside [`with_priority`].
    #[default]
    Normal = 0,
    /// Goes before all other work.
    High = 1,
}

/// Calls `body` on this thread. All the work that it starts has this priority.
///
/// ```
/// let chore = filch::with_priority(filch::Priority::Low, || filch::spawn(|| 6 * 7));
/// assert_eq!(chore.join(), 42);
/// ```
pub fn with_priority<R>(priority: Priority, body: impl FnOnce() -> R) -> R {
    let level = priority as std::ffi::c_int;
    // SAFETY: `filch_with_priority` calls its body once, on this thread.
    unsafe {
        call_inside(
            |run, context| ffi::filch_with_priority(level, run, context),
            body,
        )
    }
}
