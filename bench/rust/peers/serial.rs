//! No scheduler: what the Rust compiler makes of the same recursions.

use filch_bench::{Unsupported, export_peer, unscoped_join};

#[inline(always)]
fn in_turn(left: impl FnOnce() -> u64, right: impl FnOnce() -> u64) -> (u64, u64) {
    (left(), right())
}

unscoped_join!(Peer, in_turn);

fn enter(_threads: usize, session: impl FnOnce()) {
    session();
}

export_peer!(enter: enter, join: Peer, loops: Unsupported::sum_slices);
