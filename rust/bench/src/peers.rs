//! Each library in its own idiom. Those that can be entered are, so no call pays for getting in.

use crate::work::sum;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub trait Peer {
    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64);
    fn sum(&mut self, values: &[f32]) -> f32;
    fn each<T: Send + Sync>(
        &mut self,
        dynamic: bool,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Send + Sync,
    );
}

fn each_from<T>(offset: usize, items: &mut [T], body: &impl Fn(usize, &mut T)) {
    for (index, item) in items.iter_mut().enumerate() {
        body(offset + index, item);
    }
}

pub struct Serial;

impl Peer for Serial {
    fn join(a: impl FnOnce() -> u64, b: impl FnOnce() -> u64) -> (u64, u64) {
        (a(), b())
    }

    fn sum(&mut self, values: &[f32]) -> f32 {
        sum(values)
    }

    fn each<T>(&mut self, _: bool, items: &mut [T], body: impl Fn(usize, &mut T)) {
        each_from(0, items, &body);
    }
}

pub struct Filch {
    /// How many slices a sum has, in place of the default grain's.
    pub bands: Option<usize>,
    /// The schedule that stands against the peers' dynamic ones.
    pub uneven: filch::Loop,
}

impl Peer for Filch {
    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64) {
        filch::join(a, b)
    }

    fn sum(&mut self, values: &[f32]) -> f32 {
        let grain = self.bands.map_or(0, |bands| values.len().div_ceil(bands));
        filch::Loop::adaptive().grain(grain).reduce_slices(
            0..values.len(),
            0.0,
            |part| sum(&values[part]),
            |a, b| a + b,
        )
    }

    fn each<T: Send>(
        &mut self,
        dynamic: bool,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Sync,
    ) {
        let schedule = if dynamic {
            self.uneven
        } else {
            filch::Loop::fixed()
        };
        schedule.for_each_mut(items, body);
    }
}

/// With its own adaptive splitting, or with one band for each thread.
pub struct Rayon {
    pub in_bands: bool,
}

fn halve(all: Range<usize>) -> (Range<usize>, Option<Range<usize>>) {
    let middle = all.start + all.len() / 2;
    match all.len() {
        0 | 1 => (all, None),
        _ => (all.start..middle, Some(middle..all.end)),
    }
}

impl Peer for Rayon {
    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64) {
        rayon::join(a, b)
    }

    fn sum(&mut self, values: &[f32]) -> f32 {
        if self.in_bands {
            let band = values.len().div_ceil(rayon::current_num_threads());
            return values.par_chunks(band).map(sum).sum();
        }
        rayon::iter::split(0..values.len(), halve)
            .map(|part| sum(&values[part]))
            .sum()
    }

    fn each<T: Send>(
        &mut self,
        _: bool,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Send + Sync,
    ) {
        if self.in_bands {
            let band = items.len().div_ceil(rayon::current_num_threads());
            let bands = items.par_chunks_mut(band).enumerate();
            return bands.for_each(|(index, part)| each_from(index * band, part, &body));
        }
        items
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, item)| body(index, item));
    }
}

#[derive(Default)]
#[repr(align(128))]
struct PartialSum(AtomicU32);

pub struct ForkUnion {
    pool: forkunion::ThreadPool,
    sums: Vec<PartialSum>,
}

impl ForkUnion {
    pub fn new(topology: &forkunion::Topology, threads: usize) -> Self {
        Self {
            pool: forkunion::spawn(topology, threads),
            sums: (0..threads).map(|_| PartialSum::default()).collect(),
        }
    }
}

impl Peer for ForkUnion {
    fn join(_: impl FnOnce() -> u64, _: impl FnOnce() -> u64) -> (u64, u64) {
        unreachable!("Fork Union does not nest, and is in no such case")
    }

    fn sum(&mut self, values: &[f32]) -> f32 {
        let sums = &self.sums[..];
        self.pool.broadcast(move |thread, _| {
            let bound = |index| values.len() * index / sums.len();
            let part = sum(&values[bound(thread)..bound(thread + 1)]);
            sums[thread].0.store(part.to_bits(), Relaxed);
        });
        sums.iter()
            .map(|part| f32::from_bits(part.0.load(Relaxed)))
            .sum()
    }

    fn each<T: Send + Sync>(
        &mut self,
        dynamic: bool,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Send + Sync,
    ) {
        let each = move |item: &mut T, prong: forkunion::Prong| body(prong.task_index, item);
        if dynamic {
            forkunion::for_each_prong_mut_dynamic(&mut self.pool, items, each);
        } else {
            forkunion::for_each_prong_mut(&mut self.pool, items, each);
        }
    }
}
