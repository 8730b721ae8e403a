use crate::bridge;
use crate::error::{Cause, ThreadPoolBuildError};
use crate::registry::{self, Handlers, Registry, max_num_threads};
use crate::thread_pool::ThreadPool;
use crate::threads::{CustomSpawn, DefaultSpawn, ThreadBuilder, ThreadSpawn};
use std::any::Any;
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::{env, fmt, io, thread};

/// For threads that the core starts, as on a program's main thread.
const USUAL_STACK_SIZE: usize = 8 << 20;

/// The settings of a [`ThreadPool`], or of the global pool.
pub struct ThreadPoolBuilder<S = DefaultSpawn> {
    settings: Settings,
    spawner: S,
}

#[derive(Default)]
struct Settings {
    threads: usize,
    name: Option<Box<dyn FnMut(usize) -> String>>,
    stack_size: Option<usize>,
    uses_current_thread: bool,
    is_breadth_first: bool,
    handlers: Handlers,
}

fn number_in(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.trim().parse().ok()
}

impl Settings {
    fn size(&self) -> usize {
        let asked = match self.threads {
            0 => number_in("RAYON_NUM_THREADS").or_else(|| number_in("RAYON_RS_NUM_CPUS")),
            threads => Some(threads),
        };
        match asked {
            None | Some(0) => bridge::filch_rayon_default_size(),
            Some(threads) => threads.min(max_num_threads()),
        }
    }

    /// Whether work could tell the pool's threads from any other.
    fn has_special_threads(&self) -> bool {
        let Handlers { start, exit, .. } = &self.handlers;
        let has_hooks = start.is_some() || exit.is_some();
        has_hooks || self.name.is_some() || self.stack_size.is_some() || self.uses_current_thread
    }

    fn registry(&mut self, lends_indices: bool) -> io::Result<Arc<Registry>> {
        let stack_size = self.stack_size.or_else(|| number_in("RUST_MIN_STACK"));
        Registry::new(
            self.size(),
            stack_size.unwrap_or(0).max(USUAL_STACK_SIZE),
            self.is_breadth_first,
            lends_indices,
            mem::take(&mut self.handlers),
        )
    }
}

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            spawner: DefaultSpawn,
        }
    }
}

impl ThreadPoolBuilder {
    /// A builder with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds a pool for the length of `with_pool`, and then waits for its threads. Each of those
    /// calls `wrapper`, which may borrow, and must call [`ThreadBuilder::run`].
    pub fn build_scoped<W, F, R>(self, wrapper: W, with_pool: F) -> Result<R, ThreadPoolBuildError>
    where
        W: Fn(ThreadBuilder) + Sync,
        F: FnOnce(&ThreadPool) -> R,
    {
        let wrapper = &wrapper;
        thread::scope(|threads| {
            let spawn = |thread: ThreadBuilder| {
                thread
                    .std_builder()
                    .spawn_scoped(threads, move || wrapper(thread))
                    .map(drop)
            };
            Ok(with_pool(&self.spawn_handler(spawn).build()?))
        })
    }
}

impl<S: ThreadSpawn> ThreadPoolBuilder<S> {
    /// Builds a pool and starts its threads.
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        let Self {
            mut settings,
            mut spawner,
        } = self;
        if settings.uses_current_thread && registry::current_thread_index().is_some() {
            return Err(ThreadPoolBuildError(Cause::CurrentThreadAlreadyInPool));
        }
        // After a failure or a panic, dropping this ends the threads that have started.
        let pool = ThreadPool(settings.registry(false).map_err(refused)?);
        if settings.uses_current_thread {
            mem::forget(Arc::clone(&pool.0));
            // SAFETY: the pool is unused, and has just been given an owner that never lets go.
            unsafe { bridge::filch_rayon_adopt_this_thread(pool.0.pool()) };
        }
        for index in usize::from(settings.uses_current_thread)..pool.0.threads {
            let thread = ThreadBuilder {
                registry: Arc::clone(&pool.0),
                index,
                name: settings.name.as_mut().map(|name| name(index)),
                stack_size: settings.stack_size,
            };
            spawner.spawn(thread).map_err(refused)?;
            // SAFETY: the index is in range.
            unsafe { bridge::filch_rayon_start_thread(pool.0.pool(), index) };
        }
        Ok(pool)
    }

    /// Builds the global pool, which lasts as long as the process. It fails if there is one already,
    /// as there is after the first call that needed it.
    pub fn build_global(mut self) -> Result<(), ThreadPoolBuildError> {
        registry::set_global(|| {
            if S::IS_DEFAULT && !self.settings.has_special_threads() {
                return self.settings.registry(true).map_err(refused);
            }
            Ok(Arc::clone(&ManuallyDrop::new(self.build()?).0))
        })
    }
}

fn refused(cause: io::Error) -> ThreadPoolBuildError {
    ThreadPoolBuildError(Cause::Io(cause))
}

impl<S> ThreadPoolBuilder<S> {
    /// The pool's size. With 0, the default, it is `RAYON_NUM_THREADS`, else `FILCH_THREADS`, else
    /// the number of CPUs that the process may use.
    pub fn num_threads(mut self, threads: usize) -> Self {
        self.settings.threads = threads;
        self
    }

    /// Names each thread from its index.
    pub fn thread_name<F: FnMut(usize) -> String + 'static>(mut self, name: F) -> Self {
        self.settings.name = Some(Box::new(name));
        self
    }

    /// The stack of each thread, in bytes.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// Makes the building thread the pool's thread 0, for good. It works for the pool only inside
    /// its own calls, such as [`yield_now`](crate::yield_now). The pool's memory is never freed.
    pub fn use_current_thread(mut self) -> Self {
        self.settings.uses_current_thread = true;
        self
    }

    /// Makes every spawn first in, first out.
    #[deprecated(note = "use `scope_fifo` and `spawn_fifo`")]
    pub fn breadth_first(mut self) -> Self {
        self.settings.is_breadth_first = true;
        self
    }

    /// Takes the panics that nobody waits for: those of [`spawn`](crate::spawn()) and of the other
    /// handlers. Without one, or if it panics itself, the program ends.
    pub fn panic_handler<H>(mut self, handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.settings.handlers.panic = Some(Box::new(handler));
        self
    }

    /// Is called on each thread, with its index, before its first work.
    pub fn start_handler<H: Fn(usize) + Send + Sync + 'static>(mut self, handler: H) -> Self {
        self.settings.handlers.start = Some(Box::new(handler));
        self
    }

    /// Is called on each thread, with its index, after its last work.
    pub fn exit_handler<H: Fn(usize) + Send + Sync + 'static>(mut self, handler: H) -> Self {
        self.settings.handlers.exit = Some(Box::new(handler));
        self
    }

    /// Makes the threads itself. For each, it must have some thread call [`ThreadBuilder::run`].
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<CustomSpawn<F>>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder {
            settings: self.settings,
            spawner: CustomSpawn(spawn),
        }
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.settings.threads)
            .field("stack_size", &self.settings.stack_size)
            .field("use_current_thread", &self.settings.uses_current_thread)
            .finish_non_exhaustive()
    }
}
