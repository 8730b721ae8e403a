use crate::call::blocking;
use crate::error::Error;
use crate::ffi::{self, Status};
use crate::unwind::{Failure, Panic, catch, contain, discard, lock};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::{fmt, mem, panic, ptr};

/// Wakers and results are moved out from under its lock before they are called or dropped.
enum State<T> {
    Running(Option<Waker>),
    Ended(Result<T, Panic>),
    Taken,
}

/// The core's handle, through which a waiter may run the task itself.
struct Waitable(*mut ffi::Future);

// SAFETY: any one thread may use a future.
unsafe impl Send for Waitable {}
// SAFETY: nothing uses it through a shared reference.
unsafe impl Sync for Waitable {}

impl Waitable {
    #[track_caller]
    fn wait(self) {
        // SAFETY: it is live, and ours alone. It may outlive its pool.
        Error::expect_ok(unsafe { ffi::filch_future_wait(self.0) });
    }
}

impl Drop for Waitable {
    fn drop(&mut self) {
        // SAFETY: it is live, and is not used again.
        unsafe { ffi::filch_future_destroy(self.0) }
    }
}

/// The result of a task from [`spawn`], to be [joined](Self::join) or awaited on any executor.
///
/// Dropping it neither waits for the task nor cancels it. It may outlive its pool.
pub struct JoinHandle<T> {
    state: Arc<Mutex<State<T>>>,
    waitable: Option<Waitable>,
}

/// Queues `task` in the current pool.
///
/// ```
/// let answer = filch::spawn(|| 6 * 7);
/// assert_eq!(answer.join(), 42);
/// ```
pub fn spawn<F, T>(task: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    // SAFETY: null is allowed.
    unsafe { spawn_in(ptr::null_mut(), task) }
}

/// # Safety
///
/// `pool` is live, or null for the current one.
pub(crate) unsafe fn spawn_in<F, T>(pool: *mut ffi::Pool, task: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    unsafe extern "C" fn run<F: FnOnce() -> T, T>(context: ffi::Context) -> Status {
        // SAFETY: this is the box below, and a submitted task runs exactly once.
        let (state, task) = *unsafe { Box::<(Arc<Mutex<State<T>>>, F)>::from_raw(context.cast()) };
        let ended = State::Ended(catch(task));
        let before = mem::replace(&mut *lock(&state), ended);
        // If the handle is gone, this drops the result.
        discard(state);
        if let State::Running(Some(waker)) = before {
            contain(|| waker.wake());
        }
        ffi::OK
    }

    let state = Arc::new(Mutex::new(State::Running(None)));
    let boxed = Box::into_raw(Box::new((Arc::clone(&state), task)));
    let mut future = ptr::null_mut();
    // SAFETY: the box is `Send` and `'static`, so it does not matter where or when the task runs,
    // nor whether the handle is leaked.
    let status = unsafe { ffi::filch_submit(&mut future, pool, run::<F, T>, boxed.cast()) };
    if let Err(error) = Error::check(status) {
        // SAFETY: it was not queued, so the box is still ours.
        Failure::Scheduler(error).raise(unsafe { Box::from_raw(boxed) });
    }
    let waitable = Some(Waitable(future));
    JoinHandle { state, waitable }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl<T> JoinHandle<T> {
    /// Whether the result is there, or has been taken.
    pub fn is_finished(&self) -> bool {
        !matches!(*lock(&self.state), State::Running(_))
    }

    /// Waits for the task, or runs it here if nobody has started it. It is safe inside a task.
    ///
    /// # Panics
    ///
    /// Resumes the task's panic. Also panics if the handle was awaited to its end, or if the task
    /// joins itself.
    #[track_caller]
    pub fn join(mut self) -> T {
        if let Some(waitable) = self.waitable.take() {
            waitable.wait();
        }
        if let Poll::Ready(result) = self.take_or_watch(None) {
            return result;
        }
        // It was polled before, and so has only the waker to wait by.
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        blocking(|| {
            loop {
                match self.take_or_watch(Some(waker.clone())) {
                    Poll::Ready(result) => return result,
                    Poll::Pending => thread::park(),
                }
            }
        })
    }

    fn take_or_watch(&self, waker: Option<Waker>) -> Poll<T> {
        let mut state = lock(&self.state);
        let after = match *state {
            State::Running(_) => State::Running(waker),
            _ => State::Taken,
        };
        let before = mem::replace(&mut *state, after);
        drop(state);
        match before {
            State::Running(_) => Poll::Pending,
            State::Ended(Ok(result)) => Poll::Ready(result),
            State::Ended(Err(payload)) => panic::resume_unwind(payload),
            State::Taken => panic!("filch: the result of this task was taken already"),
        }
    }
}

/// Awaiting resumes the task's panic, as [`JoinHandle::join`] does. It does not run the task, unless
/// the system refuses the pool every thread.
impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // Giving this up tells the core that no waiter will come to run the task.
        self.waitable = None;
        self.take_or_watch(Some(context.waker().clone()))
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        // A waker left behind would keep its executor's task alive for as long as ours runs.
        let waker = match &mut *lock(&self.state) {
            State::Running(waker) => waker.take(),
            _ => None,
        };
        drop(waker);
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("JoinHandle")
            .field("is_finished", &self.is_finished())
            .finish()
    }
}
