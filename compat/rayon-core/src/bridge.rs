//! The functions of `bridge.cpp`, and three of `<filch/filch.h>`. No C++ exception comes out of
//! these, and no panic may go in.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int, c_void};

pub type Data = *mut c_void;
pub type Callback = unsafe extern "C" fn(Data);
pub type CallbackWith = unsafe extern "C" fn(Data, *mut c_void);
pub type Hook = unsafe extern "C" fn(Data, usize);

#[repr(C)]
pub struct Pool(UnsafeCell<[u8; 0]>);

/// The count of a scope's unfinished tasks.
#[repr(C)]
pub struct Latch(UnsafeCell<[u8; 0]>);

#[repr(C)]
pub struct ForkStack(UnsafeCell<[u8; 0]>);

/// Room for the core's part of a fork.
#[repr(C, align(8))]
pub struct Job([u8; 16]);

#[repr(C)]
pub struct PoolOptions {
    pub struct_size: usize,
    pub name: *const c_char,
    pub threads: i64,
    pub stack_size: i64,
    pub on_start: Option<Hook>,
    pub on_stop: Option<Hook>,
    pub hook_context: Data,
    pub bounded: i64,
}

// SAFETY: these match their definitions. Those marked `safe` work on any thread at any time.
unsafe extern "C" {
    pub fn filch_pool_create(pool: &mut *mut Pool, options: &PoolOptions) -> c_int;
    pub fn filch_pool_destroy(pool: *mut Pool) -> c_int;
    pub safe fn filch_pool_start(pool: &Pool) -> c_int;

    pub safe fn filch_rayon_default_size() -> usize;
    /// It changes only in a forked child.
    pub safe fn filch_rayon_process_generation() -> u32;
    /// Keeps the program or plug-in from being unloaded under its threads.
    pub safe fn filch_rayon_stay_loaded();

    /// Must come before any other use of the pool.
    pub fn filch_rayon_set_host(pool: &Pool, registry: *const c_void, supplies_threads: bool);
    /// Gives this thread index 0 for good. The pool must be unused, and never be destroyed.
    pub fn filch_rayon_adopt_this_thread(pool: &Pool);
    /// Has the pool wait, when it is shut down, for a thread that may not have come yet.
    pub fn filch_rayon_start_thread(pool: &Pool, index: usize);
    /// Once for each index: serves until the pool is shut down.
    pub fn filch_rayon_run_thread(pool: &Pool, index: usize);
    /// From outside the pool: waits for its tasks, and then for its threads to stop serving.
    pub safe fn filch_rayon_shut_down(pool: &Pool);

    /// The registry in which this thread holds an index, or null, and that index.
    pub safe fn filch_rayon_current(index: &mut usize) -> *const c_void;
    /// Calls `body` on this thread, which holds an index meanwhile.
    pub fn filch_rayon_borrow_index(pool: &Pool, body: CallbackWith, data: Data);

    /// For a thread that holds an index: puts its stack of forks in use, with room for one, and calls
    /// `body` with the address of the thread-local that points to the stack in use. `site` names
    /// the first fork in a recording, and is never called.
    pub fn filch_rayon_with_forks(pool: &Pool, site: Callback, body: CallbackWith, data: Data);
    /// Shows a recording the call stack of a join that another thread may begin.
    pub safe fn filch_rayon_note_join(site: Callback);
    /// Whether a recording of one thread wants the present closure to act as though stolen.
    pub safe fn filch_rayon_wants_split() -> bool;
    /// Offers a call of `run` with `job`, on the stack in use. Returns its depth, or `usize::MAX` if
    /// there is no room.
    pub fn filch_rayon_fork(forks: *mut ForkStack, job: *mut Job, run: Callback) -> usize;
    /// Ends the newest fork, and waits for it if it has been taken.
    pub fn filch_rayon_join(forks: *mut ForkStack, depth: usize);

    /// Calls `body` on this thread with a latch, and then waits for the tasks counted on that.
    pub fn filch_rayon_scope(pool: &Pool, body: CallbackWith, data: Data);
    /// Queues a task, which is called exactly once.
    pub fn filch_rayon_spawn(pool: &Pool, pending: Option<&Latch>, body: Callback, data: Data);
    /// The same, for the thread that holds this index.
    pub fn filch_rayon_send(
        pool: &Pool,
        index: usize,
        pending: Option<&Latch>,
        body: Callback,
        data: Data,
    );

    /// For a thread that holds an index: runs one piece of work, if it finds any.
    pub fn filch_rayon_yield(pool: &Pool, may_steal: bool) -> bool;
    /// Whether this thread has work in its queues.
    pub safe fn filch_rayon_has_work(pool: &Pool) -> bool;
}
