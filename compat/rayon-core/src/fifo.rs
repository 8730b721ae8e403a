//! First in, first out, on deques that are last in, first out. A task goes into a queue that its
//! thread keeps, and what is spawned in its place runs the oldest task of that queue.

use crate::bridge;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, ptr};

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;
type Queue = Arc<Mutex<VecDeque<Task<'static>>>>;

/// The address of a scope or a pool, and the process: a forked child runs no task of its parent.
type Key = (usize, u32);

thread_local! {
    static QUEUES: RefCell<Vec<(Key, Queue)>> = const { RefCell::new(Vec::new()) };
}

fn queue_for(key: Key) -> Queue {
    let find = |queues: &RefCell<Vec<(Key, Queue)>>| {
        let mut queues = queues.borrow_mut();
        if let Some((_, known)) = queues.iter().rfind(|(each, _)| *each == key) {
            return Arc::clone(known);
        }
        queues.retain(|(_, queue)| Arc::strong_count(queue) > 1); // the others are empty
        let fresh = Queue::default();
        queues.push((key, Arc::clone(&fresh)));
        fresh
    };
    QUEUES.try_with(find).unwrap_or_default()
}

/// Queues `task` behind this thread's others of `owner`, and returns what to spawn in its place.
///
/// # Safety
///
/// What `task` borrows outlives all that this returns for the same `owner`, and each of those is run.
pub unsafe fn in_turn<T>(owner: &T, task: Task<'_>) -> impl FnOnce() + Send + use<T> {
    // SAFETY: by the caller's promise, it leaves the queue while its borrows last.
    let task = unsafe { mem::transmute::<Task<'_>, Task<'static>>(task) };
    let queue = queue_for((
        ptr::from_ref(owner).addr(),
        bridge::filch_rayon_process_generation(),
    ));
    queue
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push_back(task);
    move || {
        let oldest = queue
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop_front();
        oldest.expect("one was queued for each call")();
    }
}
