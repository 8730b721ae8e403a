//! One contender on one case, in a process of its own: idle spinners would spoil their neighbours.

use crate::peers::{Filch, ForkUnion, Peer, Rayon, Serial};
use crate::work;
use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for the kernel to move a new thread off its creator's core.
const WARM_UP: Duration = Duration::from_millis(80);
const BATCH: Duration = Duration::from_millis(4);
const BATCHES: usize = 7;

pub fn quantile(mut values: Vec<f64>, fraction: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * fraction).round() as usize]
}

/// The median batch's nanoseconds for each operation, and the checksum that every call gave.
fn time(operations: f64, mut call: impl FnMut() -> u64) -> (f64, u64) {
    let checksum = call();
    let mut run = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| assert_eq!(call(), checksum));
        start.elapsed()
    };
    let (start, mut calls) = (Instant::now(), 1);
    while start.elapsed() < WARM_UP {
        if run(calls) < BATCH / 2 {
            calls *= 2;
        }
    }
    let batch = |_| run(calls).as_nanos() as f64 / f64::from(calls) / operations;
    (quantile((0..BATCHES).map(batch).collect(), 0.5), checksum)
}

fn time_case<P: Peer>(mut peer: P, case: &str) -> (f64, u64) {
    let (floats, bodies) = (work::floats(), work::bodies());
    let steps = work::STEPS.into();
    match case {
        "join" => time(work::FORKS, || work::fib::<P>(black_box(work::FIB))),
        "sum" | "sum-bands" => time(1.0, || peer.sum(black_box(&floats)).to_bits().into()),
        "nbody-fixed" => time(steps, || work::n_body(&mut peer, false, &bodies)),
        "nbody-dynamic" | "nbody-adaptive" => {
            time(steps, || work::n_body(&mut peer, true, &bodies))
        }
        _ => panic!("there is no case {case}"),
    }
}

pub fn contender(name: &str, case: &str, threads: usize) -> (f64, u64) {
    match name {
        "serial" => time_case(Serial, case),
        "filch" => {
            let pool = filch::Pool::new(threads).expect("filch could not start");
            let peer = Filch {
                bands: (case == "sum-bands").then_some(threads),
                uneven: match case {
                    "nbody-adaptive" => filch::Loop::adaptive(),
                    _ => filch::Loop::dynamic(),
                },
            };
            pool.run(|| time_case(peer, case))
        }
        "rayon" | "rayon-bands" => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let in_bands = name == "rayon-bands";
            let pool = pool.expect("Rayon could not start");
            pool.install(|| time_case(Rayon { in_bands }, case))
        }
        "fork-union" => {
            let topology = forkunion::Topology::new().expect("Fork Union found no topology");
            time_case(ForkUnion::new(&topology, threads), case)
        }
        _ => panic!("there is no contender {name}"),
    }
}

/// A cache line's round trip between two threads, which the ratios of short cases move with.
pub fn trip() -> f64 {
    let ball = AtomicU64::new(0);
    thread::scope(|s| {
        s.spawn(|| {
            loop {
                match ball.load(Relaxed) {
                    0 => spin_loop(),
                    1 => ball.store(0, Relaxed),
                    _ => return,
                }
            }
        });
        let (nanoseconds, _) = time(1.0, || {
            ball.store(1, Relaxed);
            while ball.load(Relaxed) != 0 {
                spin_loop();
            }
            0
        });
        ball.store(2, Relaxed);
        nanoseconds
    })
}
