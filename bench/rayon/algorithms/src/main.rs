//! Times one use of Rayon, called from the main thread. It prints a checksum and, on standard error,
//! the seconds and the CPU seconds for each call.

use rayon::prelude::*;
use std::hint::black_box;
use std::time::{Duration, Instant};

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(move || fib(n - 1), move || fib(n - 2));
    a + b
}

fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
}

fn call(name: &str, keys: &[u64]) -> u64 {
    let sorted_by = |sort: fn(&mut [u64])| {
        let mut all = keys.to_vec();
        sort(&mut all);
        all[all.len() / 3]
    };
    match name {
        "join" => fib(black_box(27)),
        "small-par-iter" => keys[..4000].par_iter().map(|&x| mix(x)).sum(),
        "collect" => {
            let odd: Vec<_> = keys
                .par_iter()
                .map(|&x| mix(x))
                .filter(|x| x % 2 == 1)
                .collect();
            odd[odd.len() / 3]
        }
        "fold" => keys
            .par_iter()
            .fold(|| 0, |total, &x| total + mix(mix(x)))
            .sum(),
        "sort" => sorted_by(|all| all.par_sort()),
        "sort-unstable" => sorted_by(|all| all.par_sort_unstable()),
        _ => panic!("no case is called {name}"),
    }
}

fn cpu_seconds() -> f64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it only writes `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + 1e-9 * now.tv_nsec as f64
}

fn main() {
    let name = std::env::args()
        .nth(1)
        .expect("expected the name of a case");
    let keys: Vec<_> = (0..1_000_000).map(mix).collect();
    let checksum = call(&name, &keys);
    let time_for = |span| {
        let (start, cpu, mut calls) = (Instant::now(), cpu_seconds(), 0.0);
        while start.elapsed() < span {
            assert_eq!(call(&name, black_box(&keys)), checksum);
            calls += 1.0;
        }
        (
            start.elapsed().as_secs_f64() / calls,
            (cpu_seconds() - cpu) / calls,
        )
    };
    time_for(Duration::from_millis(100)); // for the kernel to spread the threads
    let (seconds, cpu) = time_for(Duration::from_millis(300));
    println!("{checksum}");
    eprintln!("seconds: {seconds} cpu: {cpu}");
}
