use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

pub const SIZES: [usize; 4] = [1, 2, 4, 16];

/// Makes one thread wait for another to get somewhere, with no help from the pool.
#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn set(&self) {
        self.0.store(true, SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub fn wait(&self) {
        while !self.is_set() {
            thread::yield_now();
        }
    }
}
