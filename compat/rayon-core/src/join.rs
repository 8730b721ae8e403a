use crate::bridge::{self, Callback, Data, ForkStack, Job};
use crate::call::{self, Panic};
use crate::registry::{self, Registry};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::{panic, ptr};

/// What [`join_context`] tells each closure.
#[derive(Debug)]
pub struct FnContext {
    migrated: bool,
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl FnContext {
    #[inline]
    fn new(migrated: bool) -> Self {
        Self {
            migrated,
            stays_on_its_thread: PhantomData,
        }
    }

    /// Whether the closure was stolen, or the join was called from outside the pool. While a pool
    /// of one thread is recorded it may be true regardless, so that iterators split further.
    #[inline]
    pub fn migrated(&self) -> bool {
        self.migrated || bridge::filch_rayon_wants_split()
    }
}

/// The stack of forks of a thread's innermost join, and where the core says which stack is in use.
/// The crate `filch` may since have put another in use, whose thieves would hold no index.
#[derive(Clone, Copy)]
struct Forks {
    own: *mut ForkStack,
    in_use: *const *mut ForkStack,
}

thread_local! {
    /// Outside every join, the two differ.
    static FORKS: Cell<Forks> =
        const { Cell::new(Forks { own: ptr::null_mut(), in_use: &ptr::dangling_mut() }) };
}

/// Runs both closures, in parallel if a thread is free, and returns their results. They must not
/// wait for each other.
///
/// # Panics
///
/// Both closures run even if one panics. If both do, the panic of `a` is resumed.
#[inline]
pub fn join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    join_context(|_| a(), |_| b())
}

/// As [`join`], and tells each closure whether it has moved to another thread.
// Kept out of line so that a recursive caller stays small and is inlined here instead.
#[inline(never)]
pub fn join_context<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    let Forks { own, in_use } = FORKS.get();
    // SAFETY: it points to a constant, or to a variable of this thread.
    if unsafe { *in_use } != own {
        return join_afresh(a, Branch::Ready(b));
    }
    let mut fork = Fork {
        job: MaybeUninit::uninit(),
        forks: own,
        second: Branch::Ready(b),
    };
    let job = ptr::from_mut(&mut fork).cast();
    // SAFETY: nothing can unwind between here and the fork's end, and until then it is neither
    // moved nor used. The closure and its result are `Send`.
    let depth = unsafe { bridge::filch_rayon_fork(own, job, Fork::<B, RB>::run_taken) };
    if depth == usize::MAX {
        return join_afresh(a, fork.second);
    }
    let first = call::catch(|| a(FnContext::new(false)));
    // SAFETY: the fork was begun on this thread, and those that `a` began have ended.
    unsafe { bridge::filch_rayon_join(own, depth) };
    match first {
        Ok(first) => (first, fork.second.finish()),
        Err(payload) => fork.second.finish_after(payload),
    }
}

#[repr(C)]
struct Fork<B, R> {
    job: MaybeUninit<Job>,
    forks: *mut ForkStack,
    second: Branch<B, R>,
}

impl<B: FnOnce(FnContext) -> R, R> Fork<B, R> {
    /// # Safety
    ///
    /// `job` is a `Self`, whose other fields nothing else uses meanwhile.
    unsafe extern "C" fn run_taken(job: Data) {
        let fork = job.cast::<Self>();
        // SAFETY: the caller's promise. No reference covers `job`, which a waiter is reading.
        let (forks, second) = unsafe { ((*fork).forks, &mut (*fork).second) };
        if let Branch::Ready(body) = mem::replace(second, Branch::Running) {
            // The forking thread too may take it, in a wait or for a recording.
            let context = FnContext::new(forks != FORKS.get().own);
            *second = Branch::Ended(call::catch(|| body(context)));
        }
    }
}

enum Branch<B, R> {
    Ready(B),
    Running,
    Ended(std::thread::Result<R>),
}

impl<B: FnOnce(FnContext) -> R, R> Branch<B, R> {
    #[inline]
    fn finish(self) -> R {
        match self {
            Self::Ready(body) => body(FnContext::new(false)),
            Self::Ended(outcome) => call::resume(outcome),
            Self::Running => unreachable!("the fork has ended"),
        }
    }

    #[cold]
    fn finish_after(self, payload: Panic) -> ! {
        drop(call::catch(|| self.finish()));
        panic::resume_unwind(payload)
    }
}

/// For a join that is outside the pool, is the outermost of its task, or needs a deeper stack.
#[cold]
#[inline(never)]
fn join_afresh<A, B, RA, RB>(a: A, second: Branch<B, RB>) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    let Branch::Ready(b) = second else {
        unreachable!("nothing was forked")
    };
    let (mut a, mut b, mut first, mut second) = (Some(a), Some(b), None, None);
    let site: Callback = Fork::<B, RB>::run_taken;
    bridge::filch_rayon_note_join(site);
    registry::with_current(|registry| {
        join_in(
            registry,
            site,
            &mut |context| first = a.take().map(|a| a(context)),
            &mut |context| second = b.take().map(|b| b(context)),
        );
    });
    first.zip(second).expect("both closures have run")
}

type Erased<'a> = &'a mut (dyn FnMut(FnContext) + Send);

fn join_in(registry: &Registry, site: Callback, a: Erased<'_>, b: Erased<'_>) {
    registry.run(|is_from_outside| {
        let both = |in_use: Data| {
            let in_use = in_use.cast_const().cast();
            // SAFETY: it is the address of a variable of this thread.
            let own = unsafe { *in_use };
            let outer = FORKS.replace(Forks { own, in_use });
            let outcome = call::catch(|| {
                join_context(
                    |_| a(FnContext::new(is_from_outside)),
                    |own| b(FnContext::new(is_from_outside || own.migrated)),
                )
            });
            FORKS.set(outer);
            call::resume(outcome);
        };
        // SAFETY: inside `run` this thread holds an index. The callback is called before it returns.
        call::inside(both, |f, data| unsafe {
            bridge::filch_rayon_with_forks(registry.pool(), site, f, data)
        });
    });
}
