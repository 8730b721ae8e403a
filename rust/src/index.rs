use std::ops::Range;

/// The integers that a loop can count in: all of up to 64 bits, over their full width.
pub trait LoopIndex: Copy + Send + Sync + Sealed {}

pub trait Sealed: Sized {
    /// Maps to the `i64` of the C interface, keeping order and distance.
    fn to_bound(self) -> i64;
    fn from_bound(bound: i64) -> Self;
    fn each(range: Range<Self>) -> impl Iterator<Item = Self>;
}

macro_rules! loop_index {
    ($offset:expr => $($integer:ty),+) => {$(
        impl LoopIndex for $integer {}

        impl Sealed for $integer {
            #[inline]
            fn to_bound(self) -> i64 {
                (self as i64).wrapping_add($offset)
            }

            #[inline]
            fn from_bound(bound: i64) -> Self {
                bound.wrapping_sub($offset) as Self
            }

            #[inline]
            fn each(range: Range<Self>) -> impl Iterator<Item = Self> {
                range
            }
        }
    )+};
}

loop_index!(0 => i8, i16, i32, i64, isize, u8, u16, u32);
loop_index!(i64::MIN => u64, usize);
