use filch::Pool;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

pub fn pool(threads: usize) -> Pool {
    Pool::new(threads).unwrap()
}

/// A pool of 1 whose slot is held, so that what is queued stays queued until the sender is dropped.
pub fn busy_pool() -> (Pool, mpsc::Sender<()>) {
    let pool = pool(1);
    let (started, has_started) = mpsc::channel();
    let (release, released) = mpsc::channel();
    pool.spawn(move || {
        started.send(()).unwrap();
        released.recv().unwrap_err();
    });
    has_started.recv().unwrap();
    (pool, release)
}

/// Calls `body` in `pool` twice: an outermost join takes another path than those inside it.
pub fn at_both_depths(pool: &Pool, body: impl Fn() + Sync) {
    pool.run(&body);
    pool.run(|| filch::join(&body, || ()));
}

#[derive(Default)]
pub struct Counter(AtomicUsize);

impl Counter {
    /// Returns the new count.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn wait_for(&self, count: usize) {
        while self.get() < count {
            thread::yield_now();
        }
    }

    /// Returns once `count` threads are in this call.
    pub fn meet(&self, count: usize) {
        self.add();
        self.wait_for(count);
    }
}

/// Calls its closure when it is dropped.
pub struct OnDrop<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Panics without the hook's report.
pub fn fail(message: &'static str) {
    panic::resume_unwind(Box::new(message));
}

/// The message that `body` panics with.
pub fn panic_of<R>(body: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) else {
        panic!("there was no panic");
    };
    match payload.downcast::<&str>() {
        Ok(message) => message.to_string(),
        Err(payload) => *payload.downcast().unwrap(),
    }
}
