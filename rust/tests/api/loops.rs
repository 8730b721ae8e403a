use crate::support::{Counter, fail, panic_of, pool};
use filch::{Loop, LoopIndex};
use std::collections::HashSet;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;

pub const SCHEDULES: [Loop; 3] = [Loop::adaptive(), Loop::fixed(), Loop::dynamic()];

fn assert_visits_as_serial<I: LoopIndex + Ord + Debug>(range: Range<I>)
where
    Range<I>: Iterator<Item = I>,
{
    let expected: Vec<I> = range.clone().collect();
    for schedule in SCHEDULES {
        let seen = Mutex::new(Vec::new());
        schedule.for_each(range.clone(), |i| seen.lock().unwrap().push(i));
        let mut seen = seen.into_inner().unwrap();
        seen.sort();
        assert_eq!(seen, expected);

        let listed = schedule.reduce(range.clone(), vec![], |i| vec![i], |a, b| [a, b].concat());
        assert_eq!(listed, expected);
    }
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_are_exact_at_the_ends_of_every_type() {
    macro_rules! check {
        ($($integer:ty),+) => {$(
            let (min, max) = (<$integer>::MIN, <$integer>::MAX);
            for range in [min..min + 50, max - 50..max, max / 2 - 9..max / 2 + 9, max..min, 1..1] {
                assert_visits_as_serial(range);
            }
            let count = |part: Range<$integer>| part.end.abs_diff(part.start) as u64;
            let wide = Loop::adaptive().grain(usize::MAX / 8);
            assert_eq!(wide.reduce_slices(min..max, 0, count, |a, b| a + b), count(min..max));
        )+};
    }
    pool(3).run(|| {
        check!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
    });
}

#[test]
fn options_shape_the_slices() {
    let slices_of = |schedule: Loop| {
        let seen = Mutex::new(Vec::new());
        pool(4).run(|| schedule.for_slices(0..100, |part| seen.lock().unwrap().push(part)));
        let mut seen = seen.into_inner().unwrap();
        seen.sort_by_key(|part| part.start);
        seen
    };
    assert_eq!(slices_of(Loop::fixed()), [0..25, 25..50, 50..75, 75..100]);
    assert_eq!(slices_of(Loop::fixed().max_threads(2)), [0..50, 50..100]);
    assert_eq!(slices_of(Loop::dynamic().grain(60)), [0..60, 60..100]);
    assert_eq!(Loop::default(), Loop::adaptive());
}

#[test]
fn mutable_parts_cover_a_slice_once() {
    let pool = pool(4);
    for (schedule, length) in SCHEDULES
        .into_iter()
        .flat_map(|s| [(s, 0), (s, 1), (s, 1003)])
    {
        let mut items = vec![0; length];
        pool.run(|| {
            schedule.for_each_mut(&mut items, |i, item| *item += i);
            schedule.for_slices_mut(&mut items, |offset, part| {
                part.iter_mut().zip(offset..).for_each(|(x, i)| *x += i);
            });
            for size in [1, 10, usize::MAX] {
                schedule.for_chunks_mut(&mut items, size, |index, chunk| {
                    assert_eq!(chunk.len(), size.min(length - index * size));
                    let indices = index * size..;
                    chunk.iter_mut().zip(indices).for_each(|(x, i)| *x += i);
                });
            }
        });
        assert!(items.into_iter().eq((0..length).map(|i| 5 * i)));
    }
}

#[test]
fn chunks_of_the_longest_slice_do_not_overflow() {
    let lengths = Mutex::new(Vec::new());
    filch::parallel_for_chunks_mut(&mut [(); usize::MAX], usize::MAX - 1, |_, chunk| {
        lengths.lock().unwrap().push(chunk.len());
    });
    let lengths = lengths.into_inner().unwrap();
    assert!(lengths.len() == 2 && lengths.contains(&1) && lengths.contains(&(usize::MAX - 1)));
}

#[test]
fn each_thread_runs_at_once_and_the_caller_first() {
    let (arrived, threads) = (Counter::default(), Mutex::new(HashSet::new()));
    let caller = thread::current().id();
    pool(4).run(|| {
        filch::for_each_thread(|index, count| {
            arrived.meet(count);
            assert_eq!(index == 0, thread::current().id() == caller);
            threads.lock().unwrap().insert(thread::current().id());
        });
    });
    assert_eq!(threads.into_inner().unwrap().len(), 4);
}

#[test]
fn floats_add_up_to_the_same_bits_on_any_pool() {
    let value = |i: u32| (i * 7919 % 1000) as f32 * 10_f32.powi(i as i32 % 9 - 4);
    let mut sums = HashSet::new();
    for threads in [1, 2, 5] {
        for schedule in SCHEDULES {
            let sum = pool(threads).run(|| schedule.reduce(0..20_000, 0.5, value, |a, b| a + b));
            sums.insert(sum.to_bits());
        }
    }
    assert_eq!(sums.len(), 1);
}

#[test]
fn values_of_any_size_and_alignment_reduce() {
    #[repr(align(256))]
    struct Aligned(u64);

    pool(3).run(|| {
        filch::parallel_reduce(0..100, (), |_| (), |(), ()| ());
        let byte = filch::parallel_reduce(0..100_u8, 0, |i| i, u8::max);
        let wide = filch::parallel_reduce(0..100_u8, 1, u128::from, |a, b| a + b);
        let add = |a: Aligned, b: Aligned| Aligned(a.0 + b.0);
        let aligned = filch::parallel_reduce(0..100, Aligned(2), Aligned, add);
        assert_eq!((byte, wide, aligned.0), (99, 4951, 4952));
    });
}

#[test]
fn an_error_ends_a_vast_loop() {
    let fail_at_zero = |i| if i == 0 { Err(i) } else { Ok(()) };
    for schedule in [Loop::adaptive(), Loop::dynamic()] {
        assert_eq!(schedule.try_for_each(1..100, fail_at_zero), Ok(()));
        assert_eq!(schedule.try_for_each(0..u64::MAX, fail_at_zero), Err(0));
    }
}

#[test]
fn a_lock_may_be_held_round_a_nested_loop() {
    let total = Mutex::new(0);
    pool(4).run(|| {
        filch::parallel_for(0..50, |_| {
            let mut total = total.lock().unwrap();
            *total += filch::parallel_reduce(0..2000, 0, |_| 1, |a, b| a + b);
        });
    });
    assert_eq!(total.into_inner().unwrap(), 100_000);
}

#[test]
fn a_fold_keeps_the_order_of_its_range() {
    for threads in [1, 4, 16] {
        let pool = pool(threads);
        for schedule in SCHEDULES {
            let add = |total: &mut Vec<i32>, part| {
                thread::yield_now();
                total.extend(part);
            };
            let listed = pool.run(|| schedule.fold(-5..5000, Vec::new, add, Extend::extend));
            assert!(listed.into_iter().eq(-5..5000));
        }
    }
}

#[test]
fn a_panic_in_any_step_of_a_fold_arrives_and_drops_each_total() {
    for step in ["make", "add", "merge"] {
        let (made, alive) = (Counter::default(), Arc::new(()));
        let pass = |now| {
            if now == step {
                fail(step);
            }
        };
        let make = || {
            if made.add() > 1 {
                pass("make");
            }
            Arc::clone(&alive)
        };
        // Item 0 waits for a second total, so the work changes hands.
        let add = |_: &mut _, part: Range<u8>| match part.start {
            0 => made.wait_for(2),
            _ => pass("add"),
        };
        let fold = || Loop::fixed().fold(0..2, make, add, |_, _| pass("merge"));
        assert_eq!(panic_of(|| pool(2).run(fold)), step);
        assert_eq!(Arc::strong_count(&alive), 1);
    }
}
