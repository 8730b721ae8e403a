//! A panic that reached C++ would abort the whole test program.

use crate::loops::SCHEDULES;
use crate::support::{Counter, OnDrop, at_both_depths, busy_pool, fail, panic_of, pool};
use filch::Pool;
use std::panic;
use std::sync::Arc;

#[test]
fn every_call_resumes_a_panic_and_the_pool_goes_on() {
    let pool = pool(3);
    let calls: [fn(); 10] = [
        || _ = filch::join(|| fail("x"), || ()),
        || _ = filch::join(|| (), || fail("x")),
        || filch::blocking(|| fail("x")),
        || filch::with_priority(filch::Priority::High, || fail("x")),
        || filch::scope(|_| fail("x")),
        || filch::scope(|s| s.spawn(|| s.spawn(|| fail("x")))),
        || filch::spawn(|| fail("x")).join(),
        || filch::for_each_thread(|_, _| fail("x")),
        || filch::parallel_for(0..u64::MAX, |i| _ = (i == 0).then(|| fail("x"))),
        || filch::parallel_reduce(0..1000, (), |_| (), |(), ()| fail("x")),
    ];
    for call in calls {
        at_both_depths(&pool, || {
            assert_eq!(panic_of(call), "x");
            assert_eq!(filch::join(|| 1, || 2), (1, 2));
        });
    }
    let no_chunk = || filch::parallel_for_chunks_mut(&mut [0], 0, |_, _| ());
    assert!(panic_of(no_chunk).contains("chunk size"));
}

#[test]
fn join_waits_for_the_other_branch_and_prefers_the_left_panic() {
    at_both_depths(&pool(2), || {
        let (started, unwound) = (Counter::default(), Counter::default());
        let left = || {
            let _unwinding = OnDrop(|| _ = unwound.add());
            started.meet(2);
            fail("left");
        };
        let right = || {
            started.meet(2);
            unwound.wait_for(1);
            unwound.add();
            fail("right");
        };
        assert_eq!(panic_of(|| filch::join(left, right)), "left");
        assert_eq!(unwound.get(), 2);
    });
}

#[test]
fn a_stolen_branch_brings_its_panic_back() {
    at_both_depths(&pool(2), || {
        let started = Counter::default();
        let right = || (started.meet(2), fail("right"));
        assert_eq!(panic_of(|| filch::join(|| started.meet(2), right)), "right");
    });
}

#[test]
fn work_that_never_starts_is_dropped_once() {
    let (pool, release) = busy_pool();
    let (ran, dropped) = (Counter::default(), Counter::default());
    let work = || {
        let (ran, owned) = (&ran, OnDrop(|| _ = dropped.add()));
        move || _ = (ran.add(), &owned)
    };
    at_both_depths(&pool, || {
        assert_eq!(panic_of(|| filch::join(|| fail("x"), work())), "x");
        let abandoned = || {
            filch::scope(|s| {
                (0..10).for_each(|_| s.spawn(work()));
                fail("y");
            });
        };
        assert_eq!(panic_of(abandoned), "y");
    });
    drop(release);
    assert_eq!((ran.get(), dropped.get()), (0, 22));
}

#[test]
fn a_scope_whose_body_panics_still_waits() {
    let (started, unwound) = (Counter::default(), Counter::default());
    let mut written = false;
    let body = || {
        filch::scope(|s| {
            s.spawn(|| {
                started.add();
                unwound.wait_for(1);
                written = true;
            });
            let _unwinding = OnDrop(|| _ = unwound.add());
            started.wait_for(1);
            fail("body");
        });
    };
    assert_eq!(panic_of(|| pool(2).run(body)), "body");
    assert!(written);
}

#[test]
fn a_reduction_drops_each_value_once_whichever_call_panics() {
    let pool = pool(3);
    for schedule in SCHEDULES {
        // There are 16 slices and 16 combines.
        for failing in 1..=32 {
            let (calls, value) = (Counter::default(), Arc::new(()));
            let step = |result| {
                (calls.add() == failing).then(|| fail("x"));
                result
            };
            let (map, combine) = (|_| step(Arc::clone(&value)), |a, _| step(a));
            let reduce = || schedule.reduce(0..16, Arc::clone(&value), map, combine);
            assert_eq!(panic_of(|| pool.run(reduce)), "x");
            assert_eq!(Arc::strong_count(&value), 1);
        }
    }
}

#[test]
fn destructors_that_panic_do_not_abort() {
    let bomb = || OnDrop(|| fail("drop"));
    at_both_depths(&pool(2), || {
        assert_eq!(panic_of(|| filch::join(bomb, || fail("x"))), "x");
        let armed = bomb();
        assert_eq!(panic_of(|| filch::join(|| fail("x"), || drop(armed))), "x");
        let armed = bomb();
        assert_eq!(
            panic_of(|| filch::scope(|s| s.spawn(|| drop(armed)))),
            "drop"
        );
        let with_result = || filch::scope(|s| (s.spawn(|| fail("x")), bomb()));
        assert_eq!(panic_of(with_result), "x");

        let map = |i| ((i == 1).then(|| fail("x")), bomb()).1;
        let reduce = || filch::parallel_reduce(0..2, bomb(), map, |a, _| a);
        assert_eq!(panic_of(reduce), "x");
    });

    // Nobody takes these results, so the worker drops them.
    let (pool, release) = busy_pool();
    pool.spawn(bomb);
    pool.spawn(move || panic::resume_unwind(Box::new(bomb())));
    drop(release);
    pool.wait_idle();
    assert_eq!(pool.spawn(|| 1).join(), 1);
}

#[test]
fn a_second_payload_may_panic_when_dropped() {
    fn explode() {
        panic::resume_unwind(Box::new(OnDrop(explode)));
    }
    let arrived = Counter::default();
    let team = || {
        filch::for_each_thread(|_, count| {
            arrived.meet(count);
            explode();
        });
    };
    let first = panic::catch_unwind(|| pool(3).run(team)).unwrap_err();
    std::mem::forget(first);
    assert_eq!(arrived.get(), 3);
}

#[test]
fn a_hook_that_panics_leaves_its_thread_working() {
    let hook = |_| fail("hook");
    let builder = Pool::builder().threads(1).on_start(hook).on_stop(hook);
    assert_eq!(builder.build().unwrap().spawn(|| 1).join(), 1);
}
