use crate::call::Call;
use crate::error::Error;
use crate::ffi::{self, Context};
use crate::unwind::{Failure, Panic, catch};
use std::mem::MaybeUninit;

/// Runs both closures, in parallel if a worker is free, and returns their results.
///
/// The calling thread runs `a`. A fork costs a few nanoseconds, so recursion needs no cut-off.
///
/// ```
/// fn fib(n: u32) -> u64 {
///     if n < 2 {
///         return n.into();
///     }
///     let (a, b) = filch::join(|| fib(n - 1), || fib(n - 2));
///     a + b
/// }
/// assert_eq!(fib(20), 6765);
/// ```
///
/// # Panics
///
/// If `a` panics and `b` has not started, it never does. If both panic, that of `a` is resumed.
// Kept out of line so that a recursive caller stays small and is inlined here instead. Its base case
// then costs no call.
#[inline(never)]
pub fn join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    unsafe extern "C" fn run_stolen<B: FnOnce() -> RB, RB>(context: Context) {
        // SAFETY: this is `right` below, which the thief has to itself. It is `Send`.
        unsafe { Call::<B, RB>::run(context) };
    }

    let mut right = Call::Ready(b);
    let mut fork = MaybeUninit::uninit();
    let fork = fork.as_mut_ptr();
    // SAFETY: nothing can unwind between here and the fork's end, and until then neither it nor
    // `right` is moved or used. The joins inside `a` end before `a` does.
    if unsafe { ffi::filch_fork_begin(fork, run_stolen::<B, RB>, right.context()) } == 0 {
        return join_in_core(a, right);
    }
    let first = match catch(a) {
        Ok(first) => first,
        Err(payload) => {
            // SAFETY: the fork was begun on this thread, and is its newest.
            unsafe { ffi::filch_fork_abandon(fork) };
            Failure::Panic(payload).raise(right)
        }
    };
    // SAFETY: as for abandoning it.
    unsafe { ffi::filch_fork_end(fork) };
    let second = match right {
        Call::Ready(b) => catch(b),
        stolen => outcome_of(stolen),
    };
    match second {
        Ok(second) => (first, second),
        Err(payload) => Failure::Panic(payload).raise(first),
    }
}

#[cold]
#[inline(never)]
fn outcome_of<B, RB>(stolen: Call<B, RB>) -> Result<RB, Panic> {
    match stolen {
        Call::Returned(second) => Ok(second),
        Call::Panicked(payload) => Err(payload),
        Call::Ready(_) | Call::Running => unreachable!("the branch has ended"),
    }
}

/// For an outermost join, or one that needs a deeper stack of forks.
#[cold]
#[inline(never)]
fn join_in_core<A, B, RA, RB>(a: A, mut right: Call<B, RB>) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    let mut left = Call::Ready(a);
    let (run_left, run_right) = (Call::<A, RA>::run, Call::<B, RB>::run);
    // SAFETY: each callback is called at most once, with its own context, and has ended when this
    // returns, however it fails. The closures and their results are `Send`.
    let status = unsafe { ffi::filch_join(run_left, left.context(), run_right, right.context()) };
    match (left, right) {
        (Call::Returned(a), Call::Returned(b)) => (a, b),
        (left, right) => {
            let error = Error::last(status);
            match (left.into_panic(), right.into_panic()) {
                (Some(first), second) => Failure::Panic(first).raise(second),
                (None, Some(second)) => Failure::Panic(second).raise(()),
                (None, None) => error.raise(),
            }
        }
    }
}
