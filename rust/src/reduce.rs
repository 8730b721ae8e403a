use crate::error::Error;
use crate::ffi::{self, Context, Status};
use crate::index::LoopIndex;
use crate::loops::{Loop, Shared};
use crate::unwind::{Failure, discard};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, needs_drop};
use std::ops::Range;

/// Bytes that hold a `T`, at any alignment. The core destroys a value even after it was combined,
/// so one with a destructor is kept as an `Option`, which `take` leaves empty.
struct Slot<T>(*mut c_void, PhantomData<T>);

impl<T> Slot<T> {
    const SIZE: usize = match (needs_drop::<T>(), size_of::<T>()) {
        (true, _) => size_of::<Option<T>>(),
        (false, 0) => 1,
        (false, size) => size,
    };

    /// # Safety
    ///
    /// `bytes` has room for `SIZE`, and nothing else uses it while the slot lives.
    unsafe fn at(bytes: *mut c_void) -> Self {
        Self(bytes, PhantomData)
    }

    fn put(&self, value: T) {
        // SAFETY: there is room for either, by the promise made to `at`.
        unsafe {
            match needs_drop::<T>() {
                true => self.0.cast::<Option<T>>().write_unaligned(Some(value)),
                false => self.0.cast::<T>().write_unaligned(value),
            }
        }
    }

    /// # Safety
    ///
    /// A value was `put` in these bytes. Unless it has a destructor, it was not taken since.
    unsafe fn take(&self) -> Option<T> {
        // SAFETY: it reads what `put` wrote, and no value is read twice.
        unsafe {
            if !needs_drop::<T>() {
                return Some(self.0.cast::<T>().read_unaligned());
            }
            let value = self.0.cast::<Option<T>>().read_unaligned();
            self.0.cast::<Option<T>>().write_unaligned(None);
            value
        }
    }
}

/// The callbacks of a reduction, whose context is a `Shared<(S, C)>`.
struct Callbacks<I, T, S, C>(PhantomData<(I, T, S, C)>);

impl<I, T, S, C> Callbacks<I, T, S, C>
where
    I: LoopIndex,
    T: Send,
    S: Fn(Range<I>) -> T + Sync,
    C: Fn(T, T) -> T + Sync,
{
    const REDUCER: ffi::Reducer = ffi::Reducer {
        struct_size: size_of::<ffi::Reducer>(),
        value_size: Slot::<T>::SIZE,
        slice: Self::slice,
        combine: Self::combine,
        destroy: if needs_drop::<T>() {
            Some(Self::destroy)
        } else {
            None
        },
    };

    unsafe extern "C" fn slice(context: Context, begin: i64, end: i64, out: *mut c_void) -> Status {
        // SAFETY: the context outlives the reduction, and the core gives each call its own room.
        let (shared, out) = unsafe { (Shared::<(S, C)>::at(context), Slot::at(out)) };
        shared.panics.guard(|| {
            out.put(shared.body.0(I::from_bound(begin)..I::from_bound(end)));
            ffi::OK
        })
    }

    unsafe extern "C" fn combine(
        context: Context,
        left: *mut c_void,
        right: *mut c_void,
    ) -> Status {
        // SAFETY: as in `slice`.
        let (shared, out) = unsafe { (Shared::<(S, C)>::at(context), Slot::at(left)) };
        shared.panics.guard(|| {
            // SAFETY: both hold a value. The core never combines `right` again, nor `left` after a
            // failure.
            let (left, right) = unsafe { (out.take(), Slot::at(right).take()) };
            let (Some(left), Some(right)) = (left, right) else {
                unreachable!("both hold a value");
            };
            out.put(shared.body.1(left, right));
            ffi::OK
        })
    }

    /// A value is left only when the reduction has failed already.
    unsafe extern "C" fn destroy(_: Context, value: *mut c_void) {
        // SAFETY: `slice` put it there, and this callback is only for a type with a destructor.
        discard(unsafe { Slot::<T>::at(value).take() });
    }
}

impl Loop {
    /// Combines `initial` and `slice(part)` for each part of `range`, which is cut at every grain.
    ///
    /// The order depends on the range and the grain alone, so floats add up to the same bits on any
    /// number of threads. `combine` must be associative, and need not commute.
    pub fn reduce_slices<I, T, S, C>(self, range: Range<I>, initial: T, slice: S, combine: C) -> T
    where
        I: LoopIndex,
        T: Send,
        S: Fn(Range<I>) -> T + Sync,
        C: Fn(T, T) -> T + Sync,
    {
        let shared = Shared::new((slice, combine));
        let mut room = MaybeUninit::<(Option<T>, u8)>::uninit();
        // SAFETY: the room is at least as large as `SIZE`, and is used only through `total`.
        let total = unsafe { Slot::at(room.as_mut_ptr().cast()) };
        total.put(initial);
        // SAFETY: the callbacks match the context and the slots, and all their calls have ended
        // when this returns. Values move between threads, and are `Send`.
        let status = unsafe {
            ffi::filch_parallel_reduce_slices(
                range.start.to_bound(),
                range.end.to_bound(),
                total.0,
                &Callbacks::<I, T, S, C>::REDUCER,
                ffi::shared(&shared),
                &self.options(),
            )
        };
        if status == ffi::OK {
            // SAFETY: it holds the initial value, or what a `combine` that succeeded put there.
            return unsafe { total.take() }.expect("it holds a value");
        }
        let failure = Failure::of(status, &shared.panics)
            .unwrap_or_else(|| Failure::Scheduler(Error::last(status)));
        // SAFETY: a value was put there, and it has a destructor.
        let unused = needs_drop::<T>().then(|| unsafe { total.take() });
        discard(unused);
        failure.raise(shared.body)
    }

    /// Combines `initial` and `map(index)` for each index of `range`, in an order that repeats as
    /// that of [`reduce_slices`](Self::reduce_slices) does.
    pub fn reduce<I: LoopIndex, T: Send>(
        self,
        range: Range<I>,
        initial: T,
        map: impl Fn(I) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let length = range.end.to_bound().abs_diff(range.start.to_bound());
        let chosen = match self.options().grain {
            0 => self.grain(ffi::filch_default_reduce_grain(length) as usize),
            _ => self,
        };
        let fold = |part| {
            let total = I::each(part).map(&map).reduce(&combine);
            total.expect("a slice is never empty")
        };
        chosen.reduce_slices(range, initial, fold, &combine)
    }
}

/// [`Loop::reduce`] on the adaptive schedule.
///
/// ```
/// let digits = filch::parallel_reduce(0..10, ">".to_owned(), |i| i.to_string(), |a, b| a + &b);
/// assert_eq!(digits, ">0123456789");
/// ```
pub fn parallel_reduce<I: LoopIndex, T: Send>(
    range: Range<I>,
    initial: T,
    map: impl Fn(I) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> T {
    Loop::adaptive().reduce(range, initial, map, combine)
}

/// [`Loop::reduce_slices`] on the adaptive schedule.
///
/// ```
/// let halves = vec![0.5_f32; 10_000];
/// let sum = |part: std::ops::Range<usize>| halves[part].iter().sum::<f32>();
/// assert_eq!(filch::parallel_reduce_slices(0..halves.len(), 0.0, sum, |a, b| a + b), 5000.0);
/// ```
pub fn parallel_reduce_slices<I: LoopIndex, T: Send>(
    range: Range<I>,
    initial: T,
    slice: impl Fn(Range<I>) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> T {
    Loop::adaptive().reduce_slices(range, initial, slice, combine)
}
