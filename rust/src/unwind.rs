//! Keeps panics out of C++. Every callback runs the user's code, destructors included, through one
//! of these.

use crate::error::Error;
use crate::ffi::{self, Status};
use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Panic = Box<dyn Any + Send>;

/// Asserting unwind safety is right because the panic is resumed in whoever waits for the work.
#[inline]
pub fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Panic> {
    panic::catch_unwind(AssertUnwindSafe(body))
}

/// Runs `body` where a panic has no caller to go to. The panic hook has reported it.
pub fn contain(body: impl FnOnce()) {
    if let Err(payload) = catch(body) {
        // A payload's destructor may panic too, with a payload of the same kind.
        if let Err(again) = catch(|| drop(payload)) {
            mem::forget(again);
        }
    }
}

pub fn discard<T>(value: T) {
    contain(|| drop(value));
}

/// No code of the user's runs under the crate's locks, so poison means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The first value that any thread offers.
pub struct First<T>(Mutex<Option<T>>);

impl<T> First<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Hands `value` back if it came too late.
    #[must_use]
    pub fn offer(&self, value: T) -> Option<T> {
        let mut first = lock(&self.0);
        match *first {
            None => first.replace(value),
            Some(_) => Some(value),
        }
    }

    pub fn take(&self) -> Option<T> {
        lock(&self.0).take()
    }
}

impl First<Panic> {
    /// Runs the body of a callback, which returns whether the work is to go on.
    #[inline]
    pub fn guard(&self, body: impl FnOnce() -> Status) -> Status {
        catch(body).unwrap_or_else(|payload| self.record(payload))
    }

    #[cold]
    pub fn record(&self, payload: Panic) -> Status {
        discard(self.offer(payload));
        ffi::STOP
    }
}

/// Why work did not end well, ready to be raised once the caller has tidied up.
pub enum Failure {
    Panic(Panic),
    Scheduler(Error),
}

impl Failure {
    /// For the call that this thread has just made, whose callbacks ran under `panics`.
    pub fn of(status: Status, panics: &First<Panic>) -> Option<Self> {
        match panics.take() {
            Some(payload) => Some(Self::Panic(payload)),
            None => (status < ffi::OK).then(|| Self::Scheduler(Error::last(status))),
        }
    }

    /// Drops `leftovers` first: a destructor that panicked during the unwinding would abort.
    #[cold]
    pub fn raise<T>(self, leftovers: T) -> ! {
        discard(leftovers);
        match self {
            Self::Panic(payload) => panic::resume_unwind(payload),
            Self::Scheduler(error) => error.raise(),
        }
    }
}
