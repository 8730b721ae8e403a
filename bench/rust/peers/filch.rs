//! filch's own crate. The session runs inside the pool, as Rayon's does.

use filch_bench::{Body, Plan, export_peer, unscoped_join};
use filch_crate::{self as filch, Loop};

unscoped_join!(Peer, filch::join);

/// Only a loop with the standard plan has a sum to return.
fn sum_slices(plan: Plan, n: usize, body: Body) -> f32 {
    let schedule = match plan {
        Plan::Standard => {
            return filch::parallel_reduce_slices(0..n, 0.0, |slice| body.run(slice), |a, b| a + b);
        }
        Plan::Uneven => Loop::adaptive(),
        Plan::Fixed => Loop::fixed(),
        Plan::Dynamic => Loop::dynamic(),
    };
    schedule.for_slices(0..n, |slice| _ = body.run(slice));
    0.0
}

fn enter(threads: usize, session: impl FnOnce()) {
    filch::Pool::new(threads)
        .expect("filch could not start")
        .run(session);
}

export_peer!(enter: enter, join: Peer, loops: sum_slices);
