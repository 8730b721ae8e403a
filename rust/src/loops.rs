use crate::ffi::{self, Context, Status};
use crate::index::LoopIndex;
use crate::unwind::{Failure, First, Panic};
use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::{ptr, slice};

/// How a loop or a reduction is divided among threads.
///
/// Items may run at once or one after another, so they must not wait for each other.
///
/// ```
/// use filch::Loop;
///
/// let mut rows = vec![0_u8; 640 * 480];
/// Loop::dynamic().max_threads(4).for_chunks_mut(&mut rows, 640, |y, row| row.fill(y as u8));
/// assert_eq!(rows[640 * 7], 7);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use = "a `Loop` runs nothing until it is given a body"]
pub struct Loop {
    schedule: c_int,
    grain: usize,
    max_threads: usize,
    name: Option<&'static CStr>,
}

/// What the threads of one loop share.
pub(crate) struct Shared<F> {
    pub body: F,
    pub panics: First<Panic>,
}

impl<F: Sync> Shared<F> {
    pub fn new(body: F) -> Self {
        let panics = First::new();
        Self { body, panics }
    }

    /// # Safety
    ///
    /// `context` is from `ffi::shared` on a `Self` that outlives `'a`.
    pub unsafe fn at<'a>(context: Context) -> &'a Self {
        // SAFETY: the caller's promise. `Self` is `Sync`, so any thread may hold this.
        unsafe { &*context.cast::<Self>() }
    }

    /// Raises whatever ended the call that this thread has just made.
    #[inline]
    fn finish(self, status: Status) {
        if status == ffi::OK {
            return;
        }
        if let Some(failure) = Failure::of(status, &self.panics) {
            failure.raise(self.body);
        }
    }
}

/// A mutable slice that threads take disjoint parts of.
struct Divided<T>(*mut T);

// SAFETY: each item goes to one thread, which is all that `Send` has to allow.
unsafe impl<T: Send> Sync for Divided<T> {}

impl<T> Divided<T> {
    /// # Safety
    ///
    /// `part` lies within the slice, which is borrowed for `'a`, and overlaps no other part.
    unsafe fn part<'a>(&self, part: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.0.add(part.start), part.len()) }
    }
}

impl Loop {
    const fn on(schedule: c_int) -> Self {
        Self {
            schedule,
            grain: 0,
            max_threads: 0,
            name: None,
        }
    }

    /// Sizes chunks by their measured cost, and splits when a worker is free. The default.
    pub const fn adaptive() -> Self {
        Self::on(ffi::SCHEDULE_ADAPTIVE)
    }

    /// One even slice for each thread, the same one each call when that thread is there.
    pub const fn fixed() -> Self {
        Self::on(ffi::SCHEDULE_FIXED)
    }

    /// One grain of items at a time, in order of asking.
    pub const fn dynamic() -> Self {
        Self::on(ffi::SCHEDULE_DYNAMIC)
    }

    /// Cuts the range only at multiples of this many items. 0 takes the default: 1 for loops, and
    /// for reductions a function of the length.
    pub const fn grain(self, grain: usize) -> Self {
        Self { grain, ..self }
    }

    /// At most this many threads run the items, the caller included. 0 sets no limit.
    pub const fn max_threads(self, max_threads: usize) -> Self {
        Self {
            max_threads,
            ..self
        }
    }

    /// What a recording calls the loop, as in `c"rows"`.
    pub const fn name(self, name: &'static CStr) -> Self {
        let name = Some(name);
        Self { name, ..self }
    }

    #[inline]
    pub(crate) fn options(self) -> ffi::LoopOptions {
        ffi::LoopOptions {
            struct_size: size_of::<ffi::LoopOptions>(),
            name: self.name.map_or(ptr::null(), CStr::as_ptr),
            schedule: self.schedule,
            grain: ffi::count(self.grain),
            max_threads: ffi::count(self.max_threads),
        }
    }

    /// Each type of `body` gets a callback of its own, by which the core remembers its cost.
    fn run<I: LoopIndex, F: Fn(Range<I>) -> Status + Sync>(self, range: Range<I>, body: F) {
        unsafe extern "C" fn slice<I: LoopIndex, F: Fn(Range<I>) -> Status + Sync>(
            context: Context,
            begin: i64,
            end: i64,
        ) -> Status {
            // SAFETY: this is the context below, which outlives the loop.
            let shared = unsafe { Shared::<F>::at(context) };
            let part = I::from_bound(begin)..I::from_bound(end);
            shared.panics.guard(|| (shared.body)(part))
        }

        let shared = Shared::new(body);
        let (begin, end) = (range.start.to_bound(), range.end.to_bound());
        let context = ffi::shared(&shared);
        // SAFETY: the callback matches the context, and all its calls have ended when this returns.
        let status = unsafe {
            ffi::filch_parallel_for_slices(begin, end, slice::<I, F>, context, &self.options())
        };
        shared.finish(status);
    }

    /// Calls `body` with slices that are never empty and cover `range` once.
    pub fn for_slices<I: LoopIndex>(self, range: Range<I>, body: impl Fn(Range<I>) + Sync) {
        self.run(range, move |part| {
            body(part);
            ffi::OK
        });
    }

    /// Calls `body` with each index of `range`.
    pub fn for_each<I: LoopIndex>(self, range: Range<I>, body: impl Fn(I) + Sync) {
        self.for_slices(range, move |part| I::each(part).for_each(&body));
    }

    /// As [`for_each`](Self::for_each), but the first error stops the chunks that have not started,
    /// and is returned. It need not be the one with the lowest index.
    ///
    /// ```
    /// let found = filch::Loop::adaptive().try_for_each(0..u64::MAX, |i| match i {
    ///     1000.. => Err("large"),
    ///     _ => Ok(()),
    /// });
    /// assert_eq!(found, Err("large"));
    /// ```
    pub fn try_for_each<I: LoopIndex, E: Send>(
        self,
        range: Range<I>,
        body: impl Fn(I) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let errors = First::new();
        self.run(range, |part| match I::each(part).try_for_each(&body) {
            Ok(()) => ffi::OK,
            Err(error) => {
                drop(errors.offer(error));
                ffi::STOP
            }
        });
        errors.take().map_or(Ok(()), Err)
    }

    /// Calls `body(offset, part)` with parts that are never empty and cover `items` once.
    pub fn for_slices_mut<T: Send>(self, items: &mut [T], body: impl Fn(usize, &mut [T]) + Sync) {
        let range = 0..items.len();
        let all = Divided(items.as_mut_ptr());
        self.for_slices(range, move |part| {
            // SAFETY: the slices of a loop are disjoint and within its range, and `items` is
            // borrowed until it ends.
            body(part.start, unsafe { all.part(part) });
        });
    }

    /// Calls `body(index, item)` with each of `items`.
    pub fn for_each_mut<T: Send>(self, items: &mut [T], body: impl Fn(usize, &mut T) + Sync) {
        self.for_slices_mut(items, move |offset, part| {
            for (index, item) in part.iter_mut().enumerate() {
                body(offset + index, item);
            }
        });
    }

    /// Calls `body(index, chunk)` with the chunks of [`slice::chunks_mut`]. The grain counts chunks.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    #[track_caller]
    pub fn for_chunks_mut<T: Send>(
        self,
        items: &mut [T],
        chunk_size: usize,
        body: impl Fn(usize, &mut [T]) + Sync,
    ) {
        assert!(chunk_size != 0, "filch: the chunk size is 0");
        let length = items.len();
        let all = Divided(items.as_mut_ptr());
        self.for_each(0..length.div_ceil(chunk_size), move |index| {
            let start = index * chunk_size;
            let chunk = start..start + chunk_size.min(length - start);
            // SAFETY: each index comes once, its chunk is cut to fit, and `items` is borrowed until
            // the loop ends.
            body(index, unsafe { all.part(chunk) });
        });
    }
}

/// Calls `body` with each index of `range`, as [`Loop::adaptive`] divides it.
///
/// ```
/// use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
///
/// let total = AtomicI32::new(0);
/// filch::parallel_for(-3..5, |i| _ = total.fetch_add(i, Relaxed));
/// assert_eq!(total.into_inner(), 4);
/// ```
pub fn parallel_for<I: LoopIndex>(range: Range<I>, body: impl Fn(I) + Sync) {
    Loop::adaptive().for_each(range, body);
}

/// [`Loop::for_slices`] on the adaptive schedule.
pub fn parallel_for_slices<I: LoopIndex>(range: Range<I>, body: impl Fn(Range<I>) + Sync) {
    Loop::adaptive().for_slices(range, body);
}

/// [`Loop::for_chunks_mut`] on the adaptive schedule.
#[track_caller]
pub fn parallel_for_chunks_mut<T: Send>(
    items: &mut [T],
    chunk_size: usize,
    body: impl Fn(usize, &mut [T]) + Sync,
) {
    Loop::adaptive().for_chunks_mut(items, chunk_size, body);
}

/// Calls `body(index, count)` on `count` distinct threads at once, so a barrier inside it works.
///
/// The caller has index 0. `count` is the pool's size, or fewer, down to 1, when workers are busy.
pub fn for_each_thread<F: Fn(usize, usize) + Sync>(body: F) {
    unsafe extern "C" fn member<F: Fn(usize, usize) + Sync>(
        context: Context,
        index: usize,
        count: usize,
    ) -> Status {
        // SAFETY: this is the context below, which outlives the team.
        let shared = unsafe { Shared::<F>::at(context) };
        shared.panics.guard(|| {
            (shared.body)(index, count);
            ffi::OK
        })
    }

    let shared = Shared::new(body);
    // SAFETY: the callback matches the context, and all its calls have ended when this returns.
    let status = unsafe { ffi::filch_for_each_thread(member::<F>, ffi::shared(&shared)) };
    shared.finish(status);
}
