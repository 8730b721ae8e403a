use crate::call::call_inside;
use crate::error::{Error, ErrorKind};
use crate::ffi::{self, Context};
use crate::spawn::{JoinHandle, spawn_in};
use crate::unwind::contain;
use std::ffi::CString;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};
use std::{fmt, mem, ptr, thread};

type Hook = Option<Box<dyn Fn(usize) + Send + Sync>>;

#[derive(Default)]
struct Hooks {
    on_start: Hook,
    on_stop: Hook,
}

unsafe extern "C" fn call_hook<const START: bool>(context: Context, worker: usize) {
    // SAFETY: the hooks are dropped only after the pool's threads have ended.
    let hooks = unsafe { &*context.cast::<Hooks>() };
    let hook = if START {
        &hooks.on_start
    } else {
        &hooks.on_stop
    };
    contain(|| hook.iter().for_each(|hook| hook(worker)));
}

/// The threads that work runs on.
///
/// ```
/// let pool = filch::Pool::new(4)?;
/// let (a, b) = pool.run(|| filch::join(|| 1, || 2));
/// assert_eq!(pool.spawn(move || a + b).join(), 3);
/// # Ok::<(), filch::Error>(())
/// ```
///
/// Dropping a pool runs every task that was spawned, and then ends its threads. Inside the pool's
/// own work, as when a task holds the last `Arc`, that happens on a new thread and is not waited for.
pub struct Pool {
    core: *mut ffi::Pool,
    hooks: Option<Arc<Hooks>>,
}

// SAFETY: any thread may use or destroy a pool, and the hooks are `Send` and `Sync`.
unsafe impl Send for Pool {}
// SAFETY: any number of threads may use a pool at once.
unsafe impl Sync for Pool {}

impl UnwindSafe for Pool {}
impl RefUnwindSafe for Pool {}

/// Totals since a pool was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Tasks started, and forks and loop shares taken over.
    pub tasks: u64,
    /// Times that a thread took work from another.
    pub steals: u64,
    /// Times that a thread went to sleep.
    pub parks: u64,
}

impl Pool {
    /// Starts a pool in which `threads` run at once. 0 takes `FILCH_THREADS`, else what the process
    /// may use.
    ///
    /// # Errors
    ///
    /// As [`PoolBuilder::build`].
    pub fn new(threads: usize) -> Result<Self, Error> {
        Self::builder().threads(threads).build()
    }

    /// For a pool with a name, a stack size, hooks or a bound.
    pub fn builder() -> PoolBuilder {
        PoolBuilder::default()
    }

    /// Calls `body` on this thread. Calls to filch inside it use this pool. In a
    /// [bounded](PoolBuilder::bounded) pool it first borrows a worker's index, and waits its turn
    /// if all are held.
    pub fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the pool is borrowed, and `filch_pool_run` calls its body once, on this thread.
        unsafe {
            call_inside(
                |run, context| ffi::filch_pool_run(self.core, run, context),
                body,
            )
        }
    }

    /// Queues `task` in this pool.
    pub fn spawn<F, T>(&self, task: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: the pool is live.
        unsafe { spawn_in(self.core, task) }
    }

    /// How many threads run at once. Unless the pool is bounded, it is a target: a caller never
    /// waits for a slot.
    pub fn size(&self) -> usize {
        // SAFETY: the pool is live.
        unsafe { ffi::filch_pool_size(self.core) }
    }

    /// Changes the size, also under load.
    ///
    /// # Errors
    ///
    /// If `threads` is over 4,096, or the pool is bounded and has another size.
    pub fn resize(&self, threads: usize) -> Result<(), Error> {
        // SAFETY: the pool is live.
        Error::check(unsafe { ffi::filch_pool_resize(self.core, ffi::count(threads)) })
    }

    /// Waits until no spawned task is queued or running.
    ///
    /// # Panics
    ///
    /// Inside the pool's own work, where it could never return, and inside [`run`](Self::run) on a
    /// bounded pool.
    #[track_caller]
    pub fn wait_idle(&self) {
        // SAFETY: the pool is live.
        Error::expect_ok(unsafe { ffi::filch_pool_wait_idle(self.core) });
    }

    /// What the pool has done so far.
    pub fn stats(&self) -> Stats {
        let mut all = ffi::Stats {
            struct_size: size_of::<ffi::Stats>(),
            ..Default::default()
        };
        // SAFETY: the pool is live, and the struct states its true size.
        Error::expect_ok(unsafe { ffi::filch_pool_stats(self.core, &mut all) });
        Stats {
            tasks: all.tasks,
            steals: all.steals,
            parks: all.parks,
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the pool. Its own work may still use it, and this waits for that.
        if unsafe { ffi::filch_pool_destroy(self.core) } == ffi::OK {
            return;
        }
        // This thread is inside the pool, which cannot wait for it. If no other can be started, the
        // pool and its hooks are leaked, and its tasks still run.
        let orphan = mem::ManuallyDrop::new(Self {
            core: self.core,
            hooks: self.hooks.take(),
        });
        let reaper = thread::Builder::new().name("filch-drop".to_owned());
        drop(reaper.spawn(move || drop(mem::ManuallyDrop::into_inner(orphan))));
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Pool")
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

/// The options of a [`Pool`].
///
/// ```
/// let pool = filch::Pool::builder().threads(2).name("render").stack_size(16 << 20).build()?;
/// assert_eq!(pool.size(), 2);
/// # Ok::<(), filch::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a builder makes no pool until `build`"]
pub struct PoolBuilder {
    threads: usize,
    name: Option<String>,
    stack_size: usize,
    hooks: Hooks,
    bounded: bool,
}

impl PoolBuilder {
    /// How many threads run at once. 0 takes `FILCH_THREADS`, else what the process may use.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The system knows the threads as `name-index`.
    pub fn name(self, name: impl Into<String>) -> Self {
        let name = Some(name.into());
        Self { name, ..self }
    }

    /// Bytes of stack for each thread. 0 takes the system's default.
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size, ..self }
    }

    /// Called on each of the pool's threads, with its [`current_worker`], before its first work. It
    /// must not wait for work in this pool. A panic ends the hook and nothing else.
    pub fn on_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.hooks.on_start = Some(Box::new(hook));
        self
    }

    /// As [`on_start`](Self::on_start), after the thread's last work.
    pub fn on_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.hooks.on_stop = Some(Box::new(hook));
        self
    }

    /// No spares. [`current_worker`] is then below the size, stays the same across a nested wait
    /// and is held by one thread at a time, so it can index a slice.
    ///
    /// A thread keeps its index inside [`blocking`](crate::blocking) and in a wait on another pool.
    /// If every index is held by such a wait, and each needs a task of this pool, they deadlock.
    pub fn bounded(self, bounded: bool) -> Self {
        Self { bounded, ..self }
    }

    /// Makes the pool and starts its threads.
    ///
    /// # Errors
    ///
    /// If there are over 4,096 threads, the name holds a NUL, or the system refuses a thread or
    /// memory.
    pub fn build(self) -> Result<Pool, Error> {
        let name = self.name.map(CString::new).transpose();
        let name =
            name.map_err(|_| Error::new(ErrorKind::InvalidArgument, "the name holds a NUL"))?;
        let hooks = Arc::new(self.hooks);
        let options = ffi::PoolOptions {
            struct_size: size_of::<ffi::PoolOptions>(),
            name: name.as_ref().map_or(ptr::null(), |name| name.as_ptr()),
            threads: ffi::count(self.threads),
            stack_size: ffi::count(self.stack_size),
            on_start: hooks.on_start.is_some().then_some(call_hook::<true>),
            on_stop: hooks.on_stop.is_some().then_some(call_hook::<false>),
            hook_context: ffi::shared(&*hooks),
            bounded: self.bounded.into(),
        };
        let mut core = ptr::null_mut();
        // SAFETY: the name is copied, and the pool keeps the hooks alive and in place.
        Error::check(unsafe { ffi::filch_pool_create(&mut core, &options) })?;
        let hooks = Some(hooks);
        let pool = Pool { core, hooks };
        // SAFETY: the pool is live.
        Error::check(unsafe { ffi::filch_pool_start(core) })?;
        Ok(pool)
    }
}

impl fmt::Debug for PoolBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("PoolBuilder")
            .field("threads", &self.threads)
            .field("name", &self.name)
            .field("stack_size", &self.stack_size)
            .field("bounded", &self.bounded)
            .finish_non_exhaustive()
    }
}

/// The pool that calls use outside any other. Its threads start on demand, and the process does not
/// wait for its tasks when it exits.
pub fn default_pool() -> &'static Pool {
    static POOL: OnceLock<Pool> = OnceLock::new();
    POOL.get_or_init(|| {
        let mut core = ptr::null_mut();
        // SAFETY: it only sets `core`, to a pool that is never destroyed.
        Error::expect_ok(unsafe { ffi::filch_default_pool(&mut core) });
        Pool { core, hooks: None }
    })
}

/// This thread's index in the current pool, or `None` outside every pool.
///
/// It is unique among the threads now in the pool. Callers and spare threads have one too, so it
/// may exceed the pool's size, unless that is [bounded](PoolBuilder::bounded).
pub fn current_worker() -> Option<usize> {
    usize::try_from(ffi::filch_current_worker()).ok()
}
