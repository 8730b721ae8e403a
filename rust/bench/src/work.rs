//! The workloads, at the sizes of the C++ benchmark. Each returns a checksum.

use crate::peers::Peer;
use std::array;
use std::hint::black_box;

pub const FIB: u64 = 27;
pub const FORKS: f64 = 317_810.0;
pub const STEPS: u32 = 10;

pub fn fib<P: Peer>(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = P::join(move || fib::<P>(n - 1), move || fib::<P>(n - 2));
    a + b
}

/// Small whole numbers, which add up exactly in any order.
pub fn floats() -> Vec<f32> {
    (0..1536).map(|i| (i % 7) as f32).collect()
}

/// Separate lanes let the compiler vectorize without reordering additions.
#[inline(never)]
pub fn sum(values: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    let blocks = values.chunks_exact(lanes.len());
    let rest = blocks.remainder();
    for block in blocks {
        for (lane, value) in lanes.iter_mut().zip(block) {
            *lane += value;
        }
    }
    // Left to see how they are added up, the compiler shuffles the lanes inside the loop.
    let lanes = black_box(lanes);
    let quarter = |i: usize| (lanes[i] + lanes[i + 4]) + (lanes[i + 8] + lanes[i + 12]);
    let total = (quarter(0) + quarter(1)) + (quarter(2) + quarter(3));
    rest.iter().fold(total, |total, value| total + value)
}

type Vector = [f32; 3];

#[derive(Clone, Copy)]
pub struct Body {
    position: Vector,
    velocity: Vector,
    mass: f32,
}

pub fn bodies() -> Vec<Body> {
    let scatter = |seed: u32| (seed.wrapping_mul(0x9e37_79b9) >> 22) as f32 / 1024.0;
    let body = |i: u32| Body {
        position: [1, 2, 3].map(|axis| scatter(4 * i + axis)),
        velocity: [0.0; 3],
        mass: scatter(4 * i),
    };
    (0..128).map(body).collect()
}

fn plus_scaled(a: Vector, b: Vector, scale: f32) -> Vector {
    array::from_fn(|axis| a[axis] + b[axis] * scale)
}

#[inline(never)]
fn acceleration(of: &Body, all: &[Body]) -> Vector {
    all.iter().fold([0.0; 3], |pull, other| {
        let d = plus_scaled(other.position, of.position, -1.0);
        let square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
        plus_scaled(pull, d, other.mass / (square * square.sqrt()))
    })
}

/// A step is two loops: pull, then move.
pub fn n_body(peer: &mut impl Peer, dynamic: bool, start: &[Body]) -> u64 {
    let mut bodies = black_box(start).to_vec();
    let mut pulls = vec![[0.0; 3]; bodies.len()];
    for _ in 0..STEPS {
        let all = &bodies[..];
        peer.each(dynamic, &mut pulls, move |i, pull| {
            *pull = acceleration(&all[i], all)
        });
        let pulls = &pulls[..];
        peer.each(dynamic, &mut bodies, move |i, body| {
            body.velocity = plus_scaled(body.velocity, pulls[i], 0.01);
            body.position = plus_scaled(body.position, body.velocity, 0.01);
        });
    }
    bodies
        .iter()
        .map(|body| u64::from(body.position[0].to_bits()))
        .sum()
}
