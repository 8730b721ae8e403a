//! The builder's old name. Each method is that of [`ThreadPoolBuilder`].

#![allow(deprecated, missing_docs)]

use crate::{ThreadPool, ThreadPoolBuilder};
use std::any::Any;
use std::error::Error;

#[deprecated(note = "use `ThreadPoolBuilder`")]
#[derive(Debug, Default)]
pub struct Configuration(ThreadPoolBuilder);

#[deprecated(note = "use `ThreadPoolBuilder::build_global`")]
pub fn initialize(configuration: Configuration) -> Result<(), Box<dyn Error>> {
    Ok(configuration.0.build_global()?)
}

impl Configuration {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn build(self) -> Result<ThreadPool, Box<dyn Error + 'static>> {
        Ok(self.0.build()?)
    }

    pub fn num_threads(self, threads: usize) -> Self {
        Self(self.0.num_threads(threads))
    }

    pub fn thread_name<F: FnMut(usize) -> String + 'static>(self, name: F) -> Self {
        Self(self.0.thread_name(name))
    }

    pub fn stack_size(self, bytes: usize) -> Self {
        Self(self.0.stack_size(bytes))
    }

    pub fn breadth_first(self) -> Self {
        Self(self.0.breadth_first())
    }

    pub fn panic_handler<H>(self, handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        Self(self.0.panic_handler(handler))
    }

    pub fn start_handler<H: Fn(usize) + Send + Sync + 'static>(self, handler: H) -> Self {
        Self(self.0.start_handler(handler))
    }

    pub fn exit_handler<H: Fn(usize) + Send + Sync + 'static>(self, handler: H) -> Self {
        Self(self.0.exit_handler(handler))
    }
}
