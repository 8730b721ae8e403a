//! What filch adds to Rayon, and what Rayon's own tests leave out, on pools that a user builds.

mod support;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;
use support::{Flag, SIZES};

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

fn in_pools(least: usize, test: impl Fn(usize) + Sync) {
    for threads in SIZES.into_iter().filter(|&threads| threads >= least) {
        pool(threads).install(|| test(threads));
    }
}

fn sleepy_sum() -> usize {
    let item = |i| {
        thread::sleep(Duration::from_micros(100));
        i
    };
    (0..16_usize).into_par_iter().map(item).sum()
}

#[test]
fn a_mutex_may_be_held_round_a_nested_par_iter() {
    in_pools(1, |_| {
        let total = Mutex::new(0);
        (0..64).into_par_iter().for_each(|_| {
            let mut held = total.lock().unwrap();
            *held += sleepy_sum();
        });
        assert_eq!(total.into_inner().unwrap(), 64 * 120);
    });
}

#[test]
fn a_thread_local_is_not_entered_again() {
    thread_local!(static SCRATCH: RefCell<usize> = const { RefCell::new(0) });
    in_pools(1, |_| {
        let item = |_| {
            SCRATCH.with_borrow_mut(|scratch| {
                rayon::scope(|s| s.spawn(|_| *scratch = sleepy_sum()));
                *scratch
            })
        };
        assert_eq!((0..64).into_par_iter().map(item).sum::<usize>(), 64 * 120);
    });
}

#[test]
fn a_task_runs_before_later_forks_that_wait_for_it() {
    in_pools(2, |_| {
        for round in 0..20 {
            let (sender, receiver) = mpsc::sync_channel(1);
            let total: usize = rayon::scope(|s| {
                let feed = || s.spawn(move |_| (0..100).for_each(|i| sender.send(i).unwrap()));
                if round % 2 == 0 {
                    feed()
                } else {
                    rayon::join(feed, || ()).0
                }
                receiver.into_iter().par_bridge().sum()
            });
            assert_eq!(total, 4950);
        }
    });
}

#[test]
fn a_fork_runs_before_later_tasks_that_wait_for_it() {
    in_pools(2, |threads| {
        for _ in 0..20 {
            let (fed, eaten) = (Flag::default(), AtomicUsize::new(0));
            let eat = |_: &_| {
                fed.wait();
                eaten.fetch_add(1, SeqCst);
            };
            rayon::join(
                || rayon::scope(|s| (0..threads).for_each(|_| s.spawn(eat))),
                || fed.set(),
            );
            assert_eq!(eaten.into_inner(), threads);
        }
    });
}

#[test]
fn a_thread_that_waits_for_a_join_helps_with_a_scope_inside_it() {
    let (stolen, both) = (Flag::default(), Barrier::new(2));
    let threads = Mutex::new(HashSet::new());
    let meet = |_: &_| {
        both.wait();
        threads
            .lock()
            .unwrap()
            .insert(rayon::current_thread_index());
    };
    let inner = || {
        stolen.set();
        rayon::scope(|s| (0..2).for_each(|_| s.spawn(meet)));
    };
    pool(2).join(|| stolen.wait(), inner);
    assert_eq!(
        threads.into_inner().unwrap(),
        HashSet::from([Some(0), Some(1)])
    );
}

#[test]
fn broadcasts_reach_threads_that_are_waiting() {
    in_pools(1, |threads| {
        let reached = |_| {
            sleepy_sum();
            HashSet::<_>::from_iter(rayon::broadcast(|_| thread::current().id())).len()
        };
        assert_eq!(
            (0..16).into_par_iter().map(reached).sum::<usize>(),
            16 * threads
        );
    });
}

#[test]
fn a_yield_runs_a_task_or_a_fork() {
    pool(1).install(|| {
        assert_eq!(rayon_core::current_thread_has_pending_tasks(), Some(false));
        assert_eq!(rayon::yield_now(), Some(Yield::Idle));
        let (forked, spawned) = (Flag::default(), Flag::default());
        let first = || {
            rayon::scope(|s| {
                s.spawn(|_| spawned.set());
                assert_eq!(rayon_core::current_thread_has_pending_tasks(), Some(true));
                assert_eq!(rayon::yield_local(), Some(Yield::Executed));
                assert!(spawned.is_set() && !forked.is_set());
            });
            assert_eq!(rayon::yield_local(), Some(Yield::Executed));
            assert!(forked.is_set());
        };
        rayon::join(first, || forked.set());
    });
    assert_eq!(rayon::yield_now(), None);
}

#[test]
fn only_yield_now_takes_the_work_of_others() {
    let (pool, inside, queued, done) = (pool(1), Flag::default(), Flag::default(), Flag::default());
    pool.in_place_scope(|s| {
        s.spawn(|_| {
            inside.set();
            queued.wait();
            assert_eq!(rayon::yield_local(), Some(Yield::Idle));
            assert_eq!(rayon::yield_now(), Some(Yield::Executed));
            assert!(done.is_set());
        });
        inside.wait();
        s.spawn(|_| done.set());
        queued.set();
    });
}

#[test]
fn pools_may_call_back_into_each_other() {
    for threads in SIZES {
        let (outer, inner) = (pool(threads), pool(2));
        let back = |_| outer.install(|| outer.current_thread_index().unwrap() < threads);
        let there = |_| inner.install(|| (0..4).into_par_iter().all(back));
        assert!(outer.install(|| (0..64).into_par_iter().all(there)));
    }
}

#[test]
fn fifo_tasks_from_outside_start_in_order() {
    let (pool, (sender, receiver)) = (pool(1), mpsc::channel());
    for (number, sender) in std::iter::repeat_n(sender, 1000).enumerate() {
        pool.spawn_fifo(move || sender.send(number).unwrap());
    }
    assert!(receiver.into_iter().eq(0..1000));
}

#[test]
#[allow(deprecated)]
fn breadth_first_makes_every_spawn_fifo() {
    let pool = ThreadPoolBuilder::new()
        .num_threads(1)
        .breadth_first()
        .build()
        .unwrap();
    let order = &Mutex::new(Vec::new());
    pool.scope(|s| (0..5).for_each(|i| s.spawn(move |_| order.lock().unwrap().push(i))));
    assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3, 4]);
}

#[test]
fn handlers_run_in_the_pool_and_may_use_it() {
    thread_local!(static OWN: Cell<Option<usize>> = const { Cell::new(None) });
    let (sender, receiver) = mpsc::channel();
    let pool = ThreadPoolBuilder::new()
        .num_threads(4)
        .start_handler(|_| OWN.set(rayon::join(rayon::current_thread_index, sleepy_sum).0))
        .exit_handler(move |index| sender.send(OWN.get() == Some(index)).unwrap())
        .build()
        .unwrap();
    assert_eq!(pool.broadcast(|_| OWN.get()), [0, 1, 2, 3].map(Some));
    drop(pool);
    assert_eq!(Vec::from_iter(receiver), [true; 4]);
}

#[test]
fn an_adopted_thread_is_thread_zero() {
    for threads in SIZES {
        let test = move || {
            let builder = ThreadPoolBuilder::new()
                .num_threads(threads)
                .use_current_thread();
            let pool = builder.build().unwrap();
            assert_eq!((sleepy_sum(), rayon::current_num_threads()), (120, threads));
            assert_eq!(
                rayon::broadcast(|_| thread::current().id())[0],
                thread::current().id()
            );
            let (sender, receiver) = mpsc::channel();
            pool.spawn(move || sender.send(()).unwrap());
            while receiver.try_recv().is_err() {
                rayon::yield_now().unwrap();
            }
        };
        thread::spawn(test).join().unwrap();
    }
}

#[test]
fn a_pool_of_the_filch_crate_takes_no_forks_of_rayon() {
    let other = filch::Pool::new(4).unwrap();
    let has_index = |_| sleepy_sum() == 120 && rayon::current_thread_index().is_some();
    let nested = || other.run(|| filch::join(|| (0..16).into_par_iter().all(has_index), || ()).0);
    assert_eq!(pool(2).join(nested, nested), (true, true));
}

#[test]
fn a_thread_that_waits_for_a_join_runs_a_task_that_a_scope_inside_it_blocks_on() {
    let (stolen, done) = (Flag::default(), Flag::default());
    let inner = || {
        stolen.set();
        sleepy_sum(); // so that the other has parked
        rayon::scope(|s| {
            s.spawn(|s| s.spawn(|_| done.set()));
            done.wait();
        });
        rayon::current_thread_index()
    };
    let outer = || {
        stolen.wait();
        rayon::current_thread_index()
    };
    let (waiter, owner) = pool(2).join(outer, inner);
    assert_ne!(waiter, owner);
}

#[test]
fn a_call_back_runs_while_the_other_threads_block() {
    let (outer, inner, (sender, receiver)) = (pool(2), pool(1), mpsc::channel());
    let there_and_back = || sender.send(inner.install(|| outer.install(|| 7)));
    assert_eq!(
        outer.join(move || receiver.recv(), there_and_back),
        (Ok(7), Ok(()))
    );
}

#[test]
fn a_wait_for_another_pool_ends_although_tasks_keep_coming() {
    fn tick(stop: Arc<Flag>) {
        if !stop.is_set() {
            rayon::spawn(|| tick(stop));
        }
    }
    let (other, stop) = (pool(1), Arc::new(Flag::default()));
    let total = pool(1).install(|| {
        tick(Arc::clone(&stop));
        other.install(sleepy_sum)
    });
    stop.set();
    assert_eq!(total, 120);
}

#[test]
fn a_spawn_handler_may_wait_for_its_thread_to_start() {
    let (sender, receiver) = mpsc::channel();
    let mut started = Vec::new();
    let builder = ThreadPoolBuilder::new().num_threads(3);
    let builder = builder.start_handler(move |index| sender.send(index).unwrap());
    let spawn = |thread: rayon::ThreadBuilder| {
        thread::spawn(|| thread.run());
        started.extend(receiver.recv());
        Ok(())
    };
    builder.spawn_handler(spawn).build().unwrap();
    assert_eq!(started, [0, 1, 2]);
}

#[test]
fn a_waiter_takes_a_task_before_later_forks_that_wait_for_it() {
    let (forked, fed) = (Flag::default(), Flag::default());
    let inner = || {
        rayon::scope(|s| {
            s.spawn(|_| fed.set());
            let first = || {
                forked.set();
                fed.wait();
            };
            rayon::join(first, || fed.wait());
        });
    };
    pool(2).join(|| forked.wait(), inner);
    assert!(fed.is_set());
}

#[test]
fn a_waiter_finds_a_needed_task_between_two_that_it_does_not_need() {
    let (spawned, done) = (Flag::default(), Flag::default());
    let (stolen, finished) = (Flag::default(), Flag::default());
    let outer = || {
        stolen.wait();
        rayon::spawn(|| ());
        spawned.wait();
    };
    let inner = || {
        stolen.set();
        rayon::scope(|s| {
            s.spawn(|s| {
                s.spawn(|_| done.set());
                rayon::spawn(|| ());
            });
            spawned.set();
            done.wait();
        });
        finished.set();
    };
    pool(2).join(outer, inner);
    assert!(finished.is_set());
}

#[test]
fn a_mutex_may_be_held_round_a_call_to_a_third_pool() {
    let (first, second, third, total) = (pool(1), pool(2), pool(1), Mutex::new(0));
    let item = |_| {
        let mut held = total.lock().unwrap();
        *held += third.install(sleepy_sum);
    };
    first.install(|| second.install(|| (0..16).into_par_iter().for_each(item)));
    assert_eq!(total.into_inner().unwrap(), 16 * 120);
}

#[test]
fn a_task_from_an_exit_handler_runs() {
    let (sender, receiver) = mpsc::channel();
    let farewell = move |index| {
        let sender = sender.clone();
        rayon::spawn(move || sender.send(index).unwrap());
    };
    ThreadPoolBuilder::new()
        .num_threads(1)
        .exit_handler(farewell)
        .build()
        .unwrap();
    assert_eq!(Vec::from_iter(receiver), [0]);
}
