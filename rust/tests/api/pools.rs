use crate::support::{Counter, OnDrop, busy_pool, panic_of, pool};
use filch::{ErrorKind, Pool};
use std::cell::Cell;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

#[test]
fn bad_options_are_errors_that_name_the_cause() {
    for threads in [4097, usize::MAX] {
        let error = Pool::new(threads).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().contains("4096"));
        assert_eq!(pool(1).resize(threads), Err(error));
    }
    let error = Pool::builder().name("a\0b").build().unwrap_err();
    assert!(error.to_string().contains("NUL"));
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn a_refused_thread_is_an_error() {
    let vast_stacks = Pool::builder().threads(1).stack_size(1 << 60);
    assert_eq!(vast_stacks.build().unwrap_err().kind(), ErrorKind::NoThread);
}

#[test]
fn a_pool_takes_its_options() {
    let calls = Arc::new([Counter::default(), Counter::default()]);
    let hook = |which: usize| {
        let calls = Arc::clone(&calls);
        move |worker| _ = (filch::current_worker() == Some(worker)).then(|| calls[which].add())
    };
    let builder = Pool::builder().threads(3).name("crab");
    let pool = builder.on_start(hook(0)).on_stop(hook(1)).build().unwrap();
    calls[0].wait_for(3);
    assert_eq!(pool.size(), 3);
    pool.resize(2).unwrap();
    assert_eq!(pool.size(), 2);

    let name = pool.spawn(|| std::fs::read_to_string("/proc/thread-self/comm"));
    let name = name.join();
    assert!(cfg!(not(target_os = "linux")) || name.unwrap().starts_with("crab-"));
    assert_eq!(pool.stats().tasks, 1);

    drop(pool);
    assert_eq!(calls[1].get(), calls[0].get());
    assert_eq!(Arc::strong_count(&calls), 1);
}

#[test]
fn a_bounded_pool_gives_each_index_to_one_thread_at_a_time() {
    for size in [1, 2, 4, 16] {
        let pool = Pool::builder().threads(size).bounded(true).build().unwrap();
        let uses: Vec<_> = (0..size).map(|_| Mutex::new(0)).collect();
        let use_index = || {
            let mut count = uses[filch::current_worker().unwrap()].try_lock().unwrap();
            filch::blocking(thread::yield_now);
            *count += 1;
        };
        let call = || pool.run(|| (0..50).for_each(|_| _ = filch::join(use_index, use_index)));
        thread::scope(|s| (0..size + 2).for_each(|_| _ = s.spawn(call)));
        let total: usize = uses.iter().map(|count| *count.lock().unwrap()).sum();
        assert_eq!(total, 100 * (size + 2));

        pool.resize(size).unwrap();
        assert_eq!(pool.resize(size + 1).unwrap_err().kind(), ErrorKind::Other);
        assert!(panic_of(|| pool.run(|| pool.wait_idle())).contains("wait_idle"));
    }
}

#[test]
fn a_thread_has_an_index_only_inside_a_pool() {
    assert_eq!(filch::current_worker(), None);
    assert!(filch::default_pool().run(filch::current_worker).is_some());
}

#[test]
fn dropping_a_pool_runs_everything() {
    let (pool, release) = busy_pool();
    let ran = Arc::new(Counter::default());
    for _ in 0..100 {
        let ran = Arc::clone(&ran);
        std::mem::forget(pool.spawn(|| drop(filch::spawn(move || ran.add()))));
    }
    let kept = pool.spawn(|| 7);
    drop(release);
    drop(pool);
    assert_eq!(ran.get(), 100);
    assert!(kept.is_finished());
    assert_eq!(kept.join(), 7);
}

#[test]
fn a_pool_may_be_dropped_by_a_thread_local_of_its_own() {
    thread_local!(static KEPT: Cell<Option<Pool>> = const { Cell::new(None) });
    let (ended, has_ended) = mpsc::channel();
    let last = OnDrop(move || ended.send(thread::current()).unwrap());
    let builder = Pool::builder().threads(2).on_stop(move |_| _ = &last);
    let own = builder.build().unwrap();

    let (give, take) = mpsc::channel();
    drop(own.spawn(move || KEPT.set(take.recv().ok())));
    give.send(own).unwrap();
    assert_eq!(has_ended.recv().unwrap().name(), Some("filch-drop"));
}

#[test]
fn a_pool_may_be_dropped_inside_its_own_work() {
    let ways: [fn(Pool); 4] = [
        drop,
        |own| _ = filch::join(|| (), || drop(own)),
        |own| filch::scope(|s| s.spawn(|| drop(own))),
        |own| pool(1).run(|| drop(own)),
    ];
    for way in ways {
        let (ended, has_ended) = mpsc::channel();
        let last = OnDrop(move || ended.send(()).unwrap());
        let builder = Pool::builder().threads(2).on_stop(move |_| _ = &last);
        let own = builder.build().unwrap();

        let (give, take) = mpsc::channel();
        let task = own.spawn(move || {
            way(take.recv().unwrap());
            filch::spawn(|| 7).join()
        });
        give.send(own).unwrap();
        assert_eq!(task.join(), 7);
        has_ended.recv().unwrap();
    }
}

#[test]
fn waiting_for_idleness_from_inside_panics() {
    let pool = pool(2);
    let inside = || pool.run(|| filch::scope(|s| s.spawn(|| pool.wait_idle())));
    assert!(panic_of(inside).contains("inside the pool's own work"));
}
