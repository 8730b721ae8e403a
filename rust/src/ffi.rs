//! The parts of `<filch/filch.h>` that the crate uses. No C++ exception comes out of these, and no
//! panic may go in.

use std::ffi::{c_char, c_int, c_void};

pub type Status = c_int;
pub type Context = *mut c_void;

pub const OK: Status = 0;
/// What a callback returns to stop the rest of its work. It keeps the reason itself.
pub const STOP: Status = 1;
pub const INVALID_ARGUMENT: Status = -2;
pub const OUT_OF_MEMORY: Status = -4;
pub const NO_THREAD: Status = -5;
pub const MISUSE: Status = -6;

pub const SCHEDULE_ADAPTIVE: c_int = 0;
pub const SCHEDULE_FIXED: c_int = 1;
pub const SCHEDULE_DYNAMIC: c_int = 2;

pub type TaskFn = unsafe extern "C" fn(Context) -> Status;
pub type HookFn = unsafe extern "C" fn(Context, usize);

#[repr(C)]
pub struct Pool([u8; 0]);
#[repr(C)]
pub struct Group([u8; 0]);
#[repr(C)]
pub struct Future([u8; 0]);

#[repr(C)]
pub struct Fork([u64; 8]);

#[repr(C)]
pub struct Zone([u64; 2]);

#[repr(C)]
pub struct PoolOptions {
    pub struct_size: usize,
    pub name: *const c_char,
    pub threads: i64,
    pub stack_size: i64,
    pub on_start: Option<HookFn>,
    pub on_stop: Option<HookFn>,
    pub hook_context: Context,
    pub bounded: i64,
}

#[repr(C)]
#[derive(Default)]
pub struct Stats {
    pub struct_size: usize,
    pub tasks: u64,
    pub steals: u64,
    pub parks: u64,
}

#[repr(C)]
pub struct LoopOptions {
    pub struct_size: usize,
    pub name: *const c_char,
    pub schedule: c_int,
    pub grain: i64,
    pub max_threads: i64,
}

#[repr(C)]
pub struct Reducer {
    pub struct_size: usize,
    pub value_size: usize,
    pub slice: unsafe extern "C" fn(Context, i64, i64, *mut c_void) -> Status,
    pub combine: unsafe extern "C" fn(Context, *mut c_void, *mut c_void) -> Status,
    pub destroy: Option<unsafe extern "C" fn(Context, *mut c_void)>,
}

#[repr(C)]
pub struct Folder {
    pub struct_size: usize,
    pub make: unsafe extern "C" fn(Context, &mut *mut c_void) -> Status,
    pub add: unsafe extern "C" fn(Context, *mut c_void, i64, i64) -> Status,
    pub merge: unsafe extern "C" fn(Context, *mut c_void, *mut c_void) -> Status,
    pub destroy: unsafe extern "C" fn(Context, *mut c_void),
}

/// A count for C. One that does not fit stays too large.
#[inline]
pub fn count(number: usize) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// The context for callbacks that only read `value`.
pub fn shared<T: Sync>(value: &T) -> Context {
    std::ptr::from_ref(value).cast_mut().cast()
}

// SAFETY: these match the header. Those marked `safe` take no pointer, and work on any thread.
unsafe extern "C" {
    pub safe fn filch_last_error() -> *const c_char;
    pub safe fn filch_current_worker() -> i64;
    pub safe fn filch_default_reduce_grain(length: u64) -> i64;

    pub fn filch_pool_create(pool: &mut *mut Pool, options: &PoolOptions) -> Status;
    pub fn filch_default_pool(pool: &mut *mut Pool) -> Status;
    pub fn filch_pool_destroy(pool: *mut Pool) -> Status;
    pub fn filch_pool_start(pool: *mut Pool) -> Status;
    pub fn filch_pool_run(pool: *mut Pool, body: TaskFn, context: Context) -> Status;
    pub fn filch_pool_size(pool: *const Pool) -> usize;
    pub fn filch_pool_resize(pool: *mut Pool, threads: i64) -> Status;
    pub fn filch_pool_wait_idle(pool: *mut Pool) -> Status;
    pub fn filch_pool_stats(pool: *const Pool, stats: &mut Stats) -> Status;

    pub fn filch_blocking(body: TaskFn, context: Context) -> Status;
    pub fn filch_with_priority(priority: c_int, body: TaskFn, context: Context) -> Status;
    pub fn filch_join(
        left: TaskFn,
        left_context: Context,
        right: TaskFn,
        right_context: Context,
    ) -> Status;

    pub fn filch_zone_begin_sized(zone: *mut Zone, name: *const c_char, length: usize);
    pub fn filch_zone_end(zone: *mut Zone);

    pub fn filch_fork_begin(
        fork: *mut Fork,
        right: unsafe extern "C" fn(Context),
        context: Context,
    ) -> c_int;
    pub fn filch_fork_end(fork: *mut Fork) -> c_int;
    pub fn filch_fork_abandon(fork: *mut Fork);

    pub fn filch_parallel_for_slices(
        begin: i64,
        end: i64,
        body: unsafe extern "C" fn(Context, i64, i64) -> Status,
        context: Context,
        options: &LoopOptions,
    ) -> Status;
    pub fn filch_for_each_thread(
        body: unsafe extern "C" fn(Context, usize, usize) -> Status,
        context: Context,
    ) -> Status;
    pub fn filch_parallel_fold(
        begin: i64,
        end: i64,
        total: *mut c_void,
        folder: &Folder,
        context: Context,
        options: &LoopOptions,
    ) -> Status;
    pub fn filch_parallel_reduce_slices(
        begin: i64,
        end: i64,
        total: *mut c_void,
        reducer: &Reducer,
        context: Context,
        options: &LoopOptions,
    ) -> Status;

    pub fn filch_group_create(group: &mut *mut Group, pool: *mut Pool) -> Status;
    pub fn filch_group_spawn(
        group: *mut Group,
        task: TaskFn,
        context: Context,
        release: Option<unsafe extern "C" fn(Context)>,
    ) -> Status;
    pub fn filch_group_destroy(group: *mut Group) -> Status;

    pub fn filch_submit(
        future: &mut *mut Future,
        pool: *mut Pool,
        task: TaskFn,
        context: Context,
    ) -> Status;
    pub fn filch_future_wait(future: *mut Future) -> Status;
    pub fn filch_future_destroy(future: *mut Future);
}
