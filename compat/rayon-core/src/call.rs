//! Closures as callbacks for C++, with their panics kept out of it.

use crate::bridge::{Callback, CallbackWith, Data};
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, thread};

pub type Panic = Box<dyn Any + Send>;

/// Asserting unwind safety is right because the panic goes on to whoever waits for the work.
#[inline]
pub fn catch<R>(body: impl FnOnce() -> R) -> thread::Result<R> {
    panic::catch_unwind(AssertUnwindSafe(body))
}

#[inline]
pub fn resume<R>(outcome: thread::Result<R>) -> R {
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Lets a function that is not generic call `body`, which it must do exactly once.
pub fn erased<A, R>(body: impl FnOnce(A) -> R, caller: impl FnOnce(&mut dyn FnMut(A))) -> R {
    let (mut body, mut outcome) = (Some(body), None);
    caller(&mut |argument| outcome = body.take().map(|body| catch(|| body(argument))));
    resume(outcome.expect("the body was called once"))
}

/// Hands `body` to a function of the bridge that calls it on this thread before it returns.
pub fn inside<R>(body: impl FnOnce(Data) -> R, function: impl FnOnce(CallbackWith, Data)) -> R {
    unsafe extern "C" fn call(data: Data, argument: Data) {
        // SAFETY: `data` is the reference below, whose frame is waiting for this call.
        unsafe { (*data.cast::<&mut dyn FnMut(Data)>())(argument) }
    }
    erased(body, |mut body| {
        function(call, ptr::from_mut(&mut body).cast())
    })
}

/// A callback that owns `body`, to be called exactly once. A panic from it ends the program.
pub fn boxed<F: FnOnce()>(body: F) -> (Callback, Data) {
    unsafe extern "C" fn call<F: FnOnce()>(data: Data) {
        // SAFETY: `data` is the box below, and comes here once. It is freed before the call, so
        // that a chain of tasks holds no memory.
        let body = *unsafe { Box::<F>::from_raw(data.cast()) };
        body();
    }
    (call::<F>, Box::into_raw(Box::new(body)).cast())
}
