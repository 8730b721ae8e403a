//! A pool as the rest of the crate sees it: where work runs, and which pool a thread is in.

use crate::bridge::{self, Data, Latch};
use crate::builder::ThreadPoolBuilder;
use crate::call::{self, Panic};
use crate::error::{Cause, ThreadPoolBuildError};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{io, process, ptr};

pub type Handler<T> = Box<dyn Fn(T) + Send + Sync>;

#[derive(Default)]
pub struct Handlers {
    pub start: Option<Handler<usize>>,
    pub exit: Option<Handler<usize>>,
    pub panic: Option<Handler<Panic>>,
}

pub struct Registry {
    pool: OnceLock<OwnedPool>,
    pub threads: usize,
    pub is_breadth_first: bool,
    /// Whether a caller from outside borrows an index, and does its share of the work. Relaxed: it
    /// is only ever cleared, and calls that race with that may go either way.
    lends_indices: AtomicBool,
    handlers: Handlers,
}

struct OwnedPool(*mut bridge::Pool);

// SAFETY: a pool may be used from any thread, and destroyed from any that is not working in it.
unsafe impl Send for OwnedPool {}
// SAFETY: as above.
unsafe impl Sync for OwnedPool {}

impl Drop for OwnedPool {
    fn drop(&mut self) {
        // SAFETY: its registry has no other owner, so no thread is in the pool.
        unsafe { bridge::filch_pool_destroy(self.0) };
    }
}

impl Registry {
    /// With `lends_indices`, the core starts threads as they are needed. Otherwise the caller must
    /// supply them. `stack_size` is for those of the core, which makes them all in a forked child.
    pub fn new(
        threads: usize,
        stack_size: usize,
        is_breadth_first: bool,
        lends_indices: bool,
        handlers: Handlers,
    ) -> io::Result<Arc<Self>> {
        unsafe extern "C" fn hook<const IS_START: bool>(data: Data, index: usize) {
            // SAFETY: a registry outlives its pool's threads.
            let registry = unsafe { &*data.cast::<Registry>() };
            let Handlers { start, exit, .. } = &registry.handlers;
            if let Some(handler) = if IS_START { start } else { exit } {
                registry.handling_panics(|| handler(index));
            }
        }

        let registry = Arc::new(Self {
            pool: OnceLock::new(),
            threads,
            is_breadth_first,
            lends_indices: AtomicBool::new(lends_indices),
            handlers,
        });
        let address = Arc::as_ptr(&registry).cast_mut().cast();
        let options = bridge::PoolOptions {
            struct_size: size_of::<bridge::PoolOptions>(),
            name: c"rayon".as_ptr(),
            threads: threads as i64,
            stack_size: stack_size.try_into().unwrap_or(i64::MAX),
            on_start: Some(hook::<true>),
            on_stop: Some(hook::<false>),
            hook_context: address,
            bounded: 1,
        };
        let mut pool = ptr::null_mut();
        // SAFETY: the hooks match their context. The options are valid, so only memory can fail.
        if unsafe { bridge::filch_pool_create(&mut pool, &options) } != 0 {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        registry.pool.get_or_init(|| OwnedPool(pool));
        // SAFETY: the pool is new, and `current` reads this address back as a registry.
        unsafe { bridge::filch_rayon_set_host(registry.pool(), address, !lends_indices) };
        Ok(registry)
    }

    #[inline]
    pub fn pool(&self) -> &bridge::Pool {
        // SAFETY: it lives as long as the registry.
        unsafe { &*self.pool.get().expect("`new` has set it").0 }
    }

    /// This thread's index, if it holds one here.
    #[inline]
    pub fn index(&self) -> Option<usize> {
        with_seat(|seat| seat.and_then(|(own, index)| ptr::eq(own, self).then_some(index)))
    }

    /// Calls `body` on a thread that holds an index here, and tells it whether it came from outside.
    pub fn run<R: Send>(&self, body: impl FnOnce(bool) -> R + Send) -> R {
        if self.index().is_some() {
            return body(false);
        }
        call::erased(body, |body| self.run_from_outside(body))
    }

    /// `body` is `Send`, though its type no longer says so.
    fn run_from_outside(&self, body: &mut dyn FnMut(bool)) {
        if self.lends_indices.load(Relaxed) {
            // SAFETY: this calls the callback before it returns.
            let borrow =
                |f, data| unsafe { bridge::filch_rayon_borrow_index(self.pool(), f, data) };
            return call::inside(|_| body(true), borrow);
        }
        // SAFETY: see above. It catches its panics, and the latch waits for it.
        self.with_latch(|pending| unsafe { self.spawn(Some(pending), || body(true)) });
    }

    /// Calls `body` on this thread, and returns once the tasks that were given its latch have ended.
    pub fn with_latch<R>(&self, body: impl FnOnce(&Latch) -> R) -> R {
        call::inside(
            // SAFETY: the argument is a latch that outlives this call.
            |latch| body(unsafe { &*latch.cast() }),
            // SAFETY: this calls the callback before it returns.
            |f, data| unsafe { bridge::filch_rayon_scope(self.pool(), f, data) },
        )
    }

    /// # Safety
    ///
    /// `task` may be sent to another thread. What it borrows outlives the wait for `pending`, which
    /// is of this pool, or with no latch outlives the pool's threads.
    pub unsafe fn spawn(&self, pending: Option<&Latch>, task: impl FnOnce()) {
        let (callback, data) = call::boxed(task);
        // SAFETY: the caller's promise. The core calls each task once.
        unsafe { bridge::filch_rayon_spawn(self.pool(), pending, callback, data) };
    }

    /// Has each thread call `task` with its index.
    ///
    /// # Safety
    ///
    /// As for [`Self::spawn`].
    pub unsafe fn send_to_all(&self, pending: Option<&Latch>, task: impl Fn(usize) + Send + Sync) {
        // Broadcasts reach thread-local state, so from now on an index must mean one thread.
        self.lends_indices.store(false, Relaxed);
        let status = bridge::filch_pool_start(self.pool());
        assert!(
            status == 0,
            "the system refused a thread that a broadcast must reach"
        );
        let task = Arc::new(task);
        for index in 0..self.threads {
            let task = Arc::clone(&task);
            let (callback, data) = call::boxed(move || task(index));
            // SAFETY: the caller's promise. The index is in range, and its thread has started.
            unsafe { bridge::filch_rayon_send(self.pool(), index, pending, callback, data) };
        }
    }

    /// For work that nobody waits for. Any panic that no handler takes ends the program.
    pub fn handling_panics(&self, body: impl FnOnce()) {
        let Err(payload) = call::catch(body) else {
            return;
        };
        match &self.handlers.panic {
            Some(handler) => handler(payload),
            None => {
                eprintln!("filch: a Rayon task panicked, and its pool has no panic handler");
                process::abort()
            }
        }
    }

    pub fn has_pending_tasks(&self) -> Option<bool> {
        self.index()
            .map(|_| bridge::filch_rayon_has_work(self.pool()))
    }

    pub fn run_other_work(&self, may_steal: bool) -> Option<Yield> {
        self.index()?;
        // SAFETY: this thread holds an index.
        let has_run = unsafe { bridge::filch_rayon_yield(self.pool(), may_steal) };
        Some(if has_run {
            Yield::Executed
        } else {
            Yield::Idle
        })
    }
}

// ---- The global pool.

static GLOBAL: OnceLock<Arc<Registry>> = OnceLock::new();

pub fn set_global(
    build: impl FnOnce() -> Result<Arc<Registry>, ThreadPoolBuildError>,
) -> Result<(), ThreadPoolBuildError> {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _alone = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    if GLOBAL.get().is_some() {
        return Err(ThreadPoolBuildError(Cause::GlobalPoolAlreadyInitialized));
    }
    let built = build()?;
    bridge::filch_rayon_stay_loaded();
    GLOBAL.get_or_init(|| built);
    Ok(())
}

fn global() -> &'static Registry {
    GLOBAL.get().unwrap_or_else(|| {
        let outcome = ThreadPoolBuilder::new().build_global();
        GLOBAL
            .get()
            .unwrap_or_else(|| panic!("no global pool could be made: {outcome:?}"))
    })
}

/// The bridge makes this filch's default pool.
#[unsafe(no_mangle)]
extern "C" fn filch_rayon_global_pool() -> &'static bridge::Pool {
    global().pool()
}

// ---- The current pool.

/// Gives `body` the pool in which this thread holds an index, and that index.
#[inline]
fn with_seat<R>(body: impl FnOnce(Option<(&Registry, usize)>) -> R) -> R {
    let mut index = 0;
    let registry = bridge::filch_rayon_current(&mut index).cast::<Registry>();
    // SAFETY: a registry lives while any thread holds one of its indices, as this does throughout.
    body(unsafe { registry.as_ref() }.map(|registry| (registry, index)))
}

#[inline]
pub fn with_current<R>(body: impl FnOnce(&Registry) -> R) -> R {
    with_seat(|seat| {
        let registry = match seat {
            Some((own, _)) => own,
            None => global(),
        };
        body(registry)
    })
}

/// The most threads that a pool can have. A larger request gets this many.
pub fn max_num_threads() -> usize {
    4096
}

/// The size of the current pool.
pub fn current_num_threads() -> usize {
    with_current(|registry| registry.threads)
}

/// This thread's index in its pool, or `None` outside every pool. It is below
/// [`current_num_threads`], and one thread holds it at a time.
pub fn current_thread_index() -> Option<usize> {
    with_seat(|seat| Some(seat?.1))
}

/// Whether this thread has queued work that nobody has taken yet, or `None` outside every pool.
pub fn current_thread_has_pending_tasks() -> Option<bool> {
    with_seat(|seat| seat?.0.has_pending_tasks())
}

/// What a yield did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// It ran one piece of work.
    Executed,
    /// It found none.
    Idle,
}

/// Runs one pending piece of the pool's work, related or not. Outside every pool it returns `None`.
pub fn yield_now() -> Option<Yield> {
    with_seat(|seat| seat?.0.run_other_work(true))
}

/// As [`yield_now`], but takes nothing from other threads.
pub fn yield_local() -> Option<Yield> {
    with_seat(|seat| seat?.0.run_other_work(false))
}
