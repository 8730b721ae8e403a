use std::{error, fmt, io};

/// Why a pool could not be built.
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    GlobalPoolAlreadyInitialized,
    CurrentThreadAlreadyInPool,
    Io(io::Error),
}

// Programs tell the causes apart by these texts, so they are part of Rayon's interface.
impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::GlobalPoolAlreadyInitialized => {
                out.write_str("The global thread pool has already been initialized.")
            }
            Cause::CurrentThreadAlreadyInPool => {
                out.write_str("The current thread is already part of another thread pool.")
            }
            Cause::Io(cause) => cause.fmt(out),
        }
    }
}

impl error::Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        match &self.0 {
            Cause::Io(cause) => Some(cause),
            _ => None,
        }
    }
}
