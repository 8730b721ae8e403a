use crate::error::Error;
use crate::ffi::{self, Context, Status};
use crate::index::LoopIndex;
use crate::loops::{Loop, Shared};
use crate::unwind::{Failure, discard};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;

/// What the core knows as a total. The core destroys one even after it was merged, and a merge
/// takes its value, so that may be gone. The alignment keeps threads off each other's cache lines.
#[repr(align(128))]
struct Slot<T>(Option<T>);

impl<T> Slot<T> {
    /// # Safety
    ///
    /// `total` points at a `Self`, which nothing else uses during `'a`.
    unsafe fn at<'a>(total: *mut c_void) -> &'a mut Option<T> {
        // SAFETY: the caller's promise.
        unsafe { &mut (*total.cast::<Self>()).0 }
    }
}

/// The callbacks of a fold, whose context is a `Shared<(N, A, M)>`.
struct Callbacks<I, T, N, A, M>(PhantomData<(I, T, N, A, M)>);

impl<I, T, N, A, M> Callbacks<I, T, N, A, M>
where
    I: LoopIndex,
    T: Send,
    N: Fn() -> T + Sync,
    A: Fn(&mut T, Range<I>) + Sync,
    M: Fn(&mut T, T) + Sync,
{
    const FOLDER: ffi::Folder = ffi::Folder {
        struct_size: size_of::<ffi::Folder>(),
        make: Self::make,
        add: Self::add,
        merge: Self::merge,
        destroy: Self::destroy,
    };

    unsafe extern "C" fn make(context: Context, total: &mut *mut c_void) -> Status {
        // SAFETY: the context outlives the fold.
        let shared = unsafe { Shared::<(N, A, M)>::at(context) };
        shared.panics.guard(|| {
            *total = Box::into_raw(Box::new(Slot(Some(shared.body.0())))).cast();
            ffi::OK
        })
    }

    unsafe extern "C" fn add(context: Context, total: *mut c_void, begin: i64, end: i64) -> Status {
        // SAFETY: the context outlives the fold, and one thread at a time has each total.
        let (shared, total) = unsafe { (Shared::<(N, A, M)>::at(context), Slot::<T>::at(total)) };
        shared.panics.guard(|| {
            let total = total.as_mut().expect("it has not been merged");
            shared.body.1(total, I::from_bound(begin)..I::from_bound(end));
            ffi::OK
        })
    }

    unsafe extern "C" fn merge(context: Context, into: *mut c_void, next: *mut c_void) -> Status {
        // SAFETY: the context outlives the fold.
        let shared = unsafe { Shared::<(N, A, M)>::at(context) };
        // SAFETY: they are two different totals, and only this thread has them now.
        let (into, next) = unsafe { (Slot::<T>::at(into), Slot::<T>::at(next)) };
        shared.panics.guard(|| {
            let (Some(into), Some(next)) = (into.as_mut(), next.take()) else {
                unreachable!("neither has been merged");
            };
            shared.body.2(into, next);
            ffi::OK
        })
    }

    /// A value is left only when the fold has failed already.
    unsafe extern "C" fn destroy(_: Context, total: *mut c_void) {
        // SAFETY: the core destroys only what `make` boxed, and each once.
        discard(unsafe { Box::from_raw(total.cast::<Slot<T>>()) });
    }
}

impl Loop {
    /// Returns the total of `range`. `make` returns an empty total, `add` adds a slice to one, and
    /// `merge` adds one to the total that comes just before it.
    ///
    /// A new total is made only when another thread takes over some of the range. So the grouping,
    /// unlike that of [`reduce`](Self::reduce), depends on the run.
    pub fn fold<I, T, N, A, M>(self, range: Range<I>, make: N, add: A, merge: M) -> T
    where
        I: LoopIndex,
        T: Send,
        N: Fn() -> T + Sync,
        A: Fn(&mut T, Range<I>) + Sync,
        M: Fn(&mut T, T) + Sync,
    {
        let mut total = Slot(Some(make()));
        let shared = Shared::new((make, add, merge));
        // SAFETY: the callbacks match the context and the total, and all their calls have ended when
        // this returns. Totals move between threads, and are `Send`.
        let status = unsafe {
            ffi::filch_parallel_fold(
                range.start.to_bound(),
                range.end.to_bound(),
                (&raw mut total).cast(),
                &Callbacks::<I, T, N, A, M>::FOLDER,
                ffi::shared(&shared),
                &self.options(),
            )
        };
        if status == ffi::OK {
            return total.0.expect("the first total is merged into no other");
        }
        let failure = Failure::of(status, &shared.panics)
            .unwrap_or_else(|| Failure::Scheduler(Error::last(status)));
        discard(total);
        failure.raise(shared.body)
    }
}

/// [`Loop::fold`] on the adaptive schedule.
///
/// ```
/// let text = b"a scheduler";
/// let counts = filch::parallel_fold(
///     0..text.len(),
///     || vec![0; 256],
///     |counts, part| text[part].iter().for_each(|&byte| counts[usize::from(byte)] += 1),
///     |into, next| into.iter_mut().zip(next).for_each(|(count, more)| *count += more),
/// );
/// assert_eq!(counts[usize::from(b'e')], 2);
/// ```
pub fn parallel_fold<I: LoopIndex, T: Send>(
    range: Range<I>,
    make: impl Fn() -> T + Sync,
    add: impl Fn(&mut T, Range<I>) + Sync,
    merge: impl Fn(&mut T, T) + Sync,
) -> T {
    Loop::adaptive().fold(range, make, add, merge)
}
