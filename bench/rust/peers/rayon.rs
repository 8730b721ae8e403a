//! Rayon. The session runs inside the pool, so no call pays for getting in.

use filch_bench::{Body, Plan, band, export_peer, unscoped_join};
use rayon::prelude::*;
use std::ops::Range;

unscoped_join!(Peer, rayon::join);

fn halve(all: Range<usize>) -> (Range<usize>, Option<Range<usize>>) {
    if all.len() < 2 {
        return (all, None);
    }
    let middle = all.start + all.len() / 2;
    (all.start..middle, Some(middle..all.end))
}

fn sum_slices(plan: Plan, n: usize, body: Body) -> f32 {
    let in_bands = |count| {
        (0..count)
            .into_par_iter()
            .with_max_len(1)
            .map(|index| body.run(band(n, index, count)))
            .sum()
    };
    match plan {
        // `split` divides as adaptively as `par_iter`, and yields whole slices.
        Plan::Standard | Plan::Uneven => rayon::iter::split(0..n, halve)
            .map(|slice| body.run(slice))
            .sum(),
        Plan::Fixed => in_bands(rayon::current_num_threads()),
        Plan::Dynamic => in_bands(n),
    }
}

fn enter(threads: usize, session: impl FnOnce() + Send) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("Rayon could not start").install(session);
}

export_peer!(enter: enter, join: Peer, loops: sum_slices);
