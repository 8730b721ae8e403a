//! Rayon programs with one known fault each, or none, and one that uses the crate `filch`.

use rayon::prelude::*;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

fn thread_time() -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it writes only `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

fn burn(microseconds: u64) {
    let end = thread_time() + Duration::from_micros(microseconds);
    while thread_time() < end {}
}

#[inline(never)] // or its copies are merged, and have no line
fn even() {
    (0..96).into_par_iter().for_each(|_| burn(1000)); // the even iterator
}

fn serial() {
    burn(60_000);
    even();
}

fn uneven() {
    let cost = |i| burn(if i == 0 { 70_000 } else { 2000 });
    (0..16).into_par_iter().for_each(cost); // the uneven iterator
}

fn tiny_iterators() {
    let values = vec![1_u64; 64];
    for _ in 0..50_000 {
        black_box(black_box(&values).par_iter().sum::<u64>()); // the tiny iterator
    }
}

fn mutex() {
    let lock = Mutex::new(());
    (0..48).into_par_iter().for_each(|_| {
        let _held = lock.lock(); // the mutex
        burn(2000);
    });
}

fn crowd() {
    let threads = 4 * std::thread::available_parallelism().map_or(2, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("no pool").broadcast(|_| burn(12_000));
}

fn dearer() {
    let cost = 2000 * rayon::current_num_threads() as u64;
    (0..48).into_par_iter().for_each(|_| burn(cost)); // the dearer iterator
    even();
}

fn memory_bound() {
    let (mut x, y) = (vec![1_f32; 40_000_000], vec![2_f32; 40_000_000]);
    for _ in 0..30 {
        x.par_iter_mut().zip(&y).for_each(|(x, y)| *x += 3.0 * y);
    }
    black_box(x);
}

fn shared_line() {
    let total = AtomicU64::new(0);
    let count = |_| _ = total.fetch_add(1, Ordering::Relaxed);
    (0..8_000_000).into_par_iter().for_each(count);
}

fn native() {
    filch::zone("parse", || burn(60_000)); // the zone
    let cost = |i| burn(if i < 24 { 4000 } else { 500 });
    filch::Loop::fixed().for_each(0..48, cost); // the fixed loop
}

fn main() {
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "even" => even(),
        "serial" => serial(),
        "uneven" => uneven(),
        "tiny-iterators" => tiny_iterators(),
        "mutex" => mutex(),
        "crowd" => crowd(),
        "dearer" => dearer(),
        "memory-bound" => memory_bound(),
        "shared-line" => shared_line(),
        "native" => native(),
        other => panic!("no program is called {other:?}"),
    }
}
