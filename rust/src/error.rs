use crate::ffi::{self, Status};
use std::ffi::CStr;
use std::fmt;

/// Why a pool could not be made or resized.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Such as more than 4,096 threads.
    InvalidArgument,
    /// Memory has run out.
    OutOfMemory,
    /// The system refused a thread.
    NoThread,
    /// None of the above. The message has the cause.
    Other,
}

impl Error {
    /// The kind of error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    /// For the call that this thread has just made. Any code that runs in between, a destructor
    /// included, may overwrite the message.
    #[inline]
    pub(crate) fn check(status: Status) -> Result<(), Self> {
        match status {
            ffi::OK => Ok(()),
            _ => Err(Self::last(status)),
        }
    }

    #[cold]
    pub(crate) fn last(status: Status) -> Self {
        let kind = match status {
            ffi::INVALID_ARGUMENT => ErrorKind::InvalidArgument,
            ffi::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            ffi::NO_THREAD => ErrorKind::NoThread,
            _ => ErrorKind::Other,
        };
        // SAFETY: it is this thread's own terminated string, and is copied at once.
        let message = unsafe { CStr::from_ptr(ffi::filch_last_error()) };
        Self::new(kind, message.to_string_lossy())
    }

    /// For the calls that return no `Result`.
    #[cold]
    #[track_caller]
    pub(crate) fn raise(self) -> ! {
        panic!("{self}")
    }

    /// Panics unless the call that this thread has just made succeeded.
    #[inline]
    #[track_caller]
    pub(crate) fn expect_ok(status: Status) {
        if status != ffi::OK {
            Self::last(status).raise();
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "filch: {}", self.message)
    }
}

impl std::error::Error for Error {}
