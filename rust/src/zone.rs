use crate::ffi;
use std::mem::MaybeUninit;

/// Calls `body`, and gives that stretch of time a name in a recording. `filch report` can then say
/// which serial part of a program matters.
///
/// ```
/// let words = filch::zone("parse", || "one two".split(' ').count());
/// assert_eq!(words, 2);
/// ```
pub fn zone<R>(name: &str, body: impl FnOnce() -> R) -> R {
    struct End(*mut ffi::Zone);

    impl Drop for End {
        fn drop(&mut self) {
            // SAFETY: the zone was begun on this thread, and has not moved.
            unsafe { ffi::filch_zone_end(self.0) }
        }
    }

    let mut room = MaybeUninit::uninit();
    let room = room.as_mut_ptr();
    // SAFETY: `room` outlives `_end`, and the name is copied.
    unsafe { ffi::filch_zone_begin_sized(room, name.as_ptr().cast(), name.len()) };
    let _end = End(room);
    body()
}
