use crate::error::Error;
use crate::ffi::{self, Context, Status};
use crate::unwind::{Failure, First, Panic, catch, contain};
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, process, ptr};

/// Spawns tasks that may borrow whatever outlives the call to [`scope`].
///
/// The lifetimes are those of [`std::thread::Scope`]: tasks run during `'scope`, and borrow for
/// `'env`. Only a reference to a scope is ever given out, so there is no guard to leak.
pub struct Scope<'scope, 'env: 'scope> {
    group: *mut ffi::Group,
    /// Only a hint to skip tasks. `panics` has the reason.
    stopped: AtomicBool,
    panics: First<Panic>,
    /// Invariant: a `'scope` that could shrink would let a task borrow a local of the body.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

// SAFETY: any thread may spawn into a group, and the other fields are `Sync`.
unsafe impl Sync for Scope<'_, '_> {}

impl RefUnwindSafe for Scope<'_, '_> {}

impl<'scope> Scope<'scope, '_> {
    /// Queues `task`, which may spawn more through a copy of this reference.
    pub fn spawn<F: FnOnce() + Send + 'scope>(&'scope self, task: F) {
        unsafe extern "C" fn run<F: FnOnce()>(context: Context) -> Status {
            // SAFETY: this is the box below, and the group is never cancelled, so it comes here
            // exactly once. `scope` does not return before this does.
            let (scope, task) = *unsafe { Box::<(&Scope<'_, '_>, F)>::from_raw(context.cast()) };
            scope.attempt(move || {
                if !scope.stopped.load(Relaxed) {
                    task();
                }
            });
            ffi::OK
        }

        let boxed = Box::into_raw(Box::new((self, task)));
        // SAFETY: the group lives throughout `'scope`. The task is `Send`, and the scope `Sync`.
        let status = unsafe { ffi::filch_group_spawn(self.group, run::<F>, boxed.cast(), None) };
        if let Err(error) = Error::check(status) {
            // SAFETY: it was not queued, so the box is still ours.
            Failure::Scheduler(error).raise(unsafe { Box::from_raw(boxed) });
        }
    }

    fn attempt<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let stop = |payload| {
            self.stopped.store(true, Relaxed);
            self.panics.record(payload);
        };
        catch(body).map_err(stop).ok()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// Calls `body` on this thread, waits for every task that was spawned in the scope, and returns
/// the result of `body`.
///
/// ```
/// let words = ["work", "stealing"];
/// let mut lengths = [0; 2];
/// filch::scope(|s| {
///     for (word, length) in words.iter().zip(&mut lengths) {
///         s.spawn(move || *length = word.len());
///     }
/// });
/// assert_eq!(lengths, [4, 8]);
/// ```
///
/// # Panics
///
/// After the first panic, in `body` or in a task, the tasks that have not started are dropped. It
/// is resumed once the others have ended.
pub fn scope<'env, F, R>(body: F) -> R
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
{
    let mut group = ptr::null_mut();
    // SAFETY: a null pool is the current one, which outlives the work that this call is part of.
    Error::expect_ok(unsafe { ffi::filch_group_create(&mut group, ptr::null_mut()) });
    let scope = Scope {
        group,
        stopped: AtomicBool::new(false),
        panics: First::new(),
        lifetimes: PhantomData,
    };
    let result = scope.attempt(|| body(&scope));

    // SAFETY: now only its own tasks can reach the group, and this waits for them before freeing it.
    let status = unsafe { ffi::filch_group_destroy(group) };
    if status == ffi::MISUSE {
        // The one error that leaves tasks behind, as in a forked child. Their borrows must not end.
        contain(|| eprintln!("{}", Error::last(status)));
        process::abort();
    }
    match Failure::of(status, &scope.panics) {
        Some(failure) => failure.raise(result),
        None => result.expect("the body did not panic"),
    }
}
