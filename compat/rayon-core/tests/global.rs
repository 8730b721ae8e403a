//! The global pool. Each case runs in a process of its own, with each number of threads.

mod support;

use rayon::prelude::*;
use std::cell::Cell;
use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};
use std::time::Duration;
use std::{env, fs, process, thread};
use support::{Flag, SIZES};

fn sleepy_items<T: Send>(item: impl Fn() -> T + Sync) -> Vec<T> {
    let sleepy = |_| {
        thread::sleep(Duration::from_micros(200));
        item()
    };
    (0..64).into_par_iter().map(sleepy).collect()
}

fn a_caller_works_at_once(threads: usize) {
    assert_eq!(
        (rayon::current_num_threads(), rayon::current_thread_index()),
        (threads, None)
    );
    assert_eq!(
        sleepy_items(|| thread::current().id())[0],
        thread::current().id()
    );
}

fn an_index_has_one_holder_among_many_callers(threads: usize) {
    let held: Vec<_> = (0..threads).map(|_| AtomicBool::new(false)).collect();
    let hold = || {
        let own = &held[rayon::current_thread_index().unwrap()];
        assert!(!own.swap(true, SeqCst));
        thread::yield_now();
        own.store(false, SeqCst);
    };
    thread::scope(|s| {
        (0..6).for_each(|_| _ = s.spawn(|| (0..5).for_each(|_| _ = sleepy_items(hold))))
    });
}

fn a_mutex_may_be_held_round_a_nested_par_iter(_: usize) {
    let total = Mutex::new(0);
    (0..16).into_par_iter().for_each(|_| {
        let mut held = total.lock().unwrap();
        *held += sleepy_items(|| ()).len();
    });
    assert_eq!(total.into_inner().unwrap(), 16 * 64);
}

fn work_sees_what_a_broadcast_has_set(threads: usize) {
    thread_local!(static COUNT: Cell<Option<usize>> = const { Cell::new(None) });
    sleepy_items(|| ());
    assert_eq!(rayon::broadcast(|_| COUNT.set(Some(0))).len(), threads);
    sleepy_items(|| COUNT.set(Some(COUNT.get().unwrap() + 1)));
    assert_eq!(
        rayon::broadcast(|_| COUNT.get().unwrap())
            .iter()
            .sum::<usize>(),
        64
    );
}

fn the_first_broadcast_comes_after_what_a_caller_has_spawned(threads: usize) {
    let (sender, receiver) = mpsc::channel();
    let tasks = 4 * threads;
    rayon::scope(|_| {
        for sender in vec![sender; tasks] {
            rayon::spawn(move || {
                thread::sleep(Duration::from_millis(2));
                sender.send(()).unwrap();
            });
        }
    });
    rayon::broadcast(|_| ());
    assert_eq!(receiver.try_iter().count(), tasks);
}

fn a_broadcast_comes_before_what_a_caller_spawns_later(threads: usize) {
    if threads != 1 {
        return; // another thread may take the task before the broadcast reaches it
    }
    let (sender, receiver) = mpsc::channel();
    let (first, second, third) = (sender.clone(), sender.clone(), sender);
    let (release, released) = mpsc::channel();
    rayon::scope(|_| {
        rayon::spawn(move || {
            first.send("earlier").unwrap();
            released.recv().unwrap()
        })
    });
    assert_eq!(receiver.recv(), Ok("earlier"));
    rayon::spawn_broadcast(move |_| second.send("broadcast").unwrap());
    rayon::spawn(move || third.send("later").unwrap());
    release.send(()).unwrap();
    assert!(receiver.iter().take(2).eq(["broadcast", "later"]));
}

fn a_broadcast_reaches_a_caller_that_holds_an_index(threads: usize) {
    let everyone = Barrier::new(threads);
    let indices = || {
        rayon::broadcast(|_| {
            everyone.wait();
            rayon::current_thread_index()
        })
    };
    let stolen = Flag::default();
    let wait = || (threads > 1).then(|| stolen.wait());
    let (_, found) = rayon::join(wait, || {
        stolen.set();
        indices()
    });
    assert!(found.into_iter().eq((0..threads).map(Some)));
}

fn special_threads_do_all_the_work(_: usize) {
    rayon::ThreadPoolBuilder::new()
        .thread_name(|_| "ours".into())
        .build_global()
        .unwrap();
    assert_eq!(
        sleepy_items(|| thread::current().name() == Some("ours")),
        [true; 64]
    );
}

fn the_filch_crate_shares_the_pool(threads: usize) {
    assert_eq!(filch::default_pool().size(), threads);
    let seen = Mutex::new(HashSet::new());
    filch::parallel_for(0..8, |_: usize| {
        let indices = sleepy_items(|| (thread::current().id(), rayon::current_thread_index()));
        assert!(indices.iter().all(|(_, index)| index.unwrap() < threads));
        seen.lock()
            .unwrap()
            .extend(indices.into_iter().map(|(id, _)| id));
    });
    assert!(seen.into_inner().unwrap().len() <= threads + 1);
    assert!(filch::spawn(rayon::current_thread_index).join().unwrap() < threads);
    assert_eq!(
        rayon::join(|| filch::spawn(|| 1).join(), || filch::join(|| 2, || 3)),
        (1, (2, 3))
    );
}

fn a_forked_child_works(threads: usize) {
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let use_everything = || {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn_fifo(move || sender.send(sleepy_items(|| ()).len()).unwrap());
        assert_eq!((sleepy_items(|| ()).len(), receiver.recv()), (64, Ok(64)));
        assert_eq!(pool.install(|| sleepy_items(|| ()).len()), 64);
        assert_eq!(pool.broadcast(|_| ()).len(), threads);
    };
    use_everything();
    let mut status = -1;
    // SAFETY: the child runs only the pools, which allow for it, and then ends.
    unsafe {
        match libc::fork() {
            0 => {
                use_everything();
                libc::_exit(0)
            }
            child => _ = libc::waitpid(child, &mut status, 0),
        }
    }
    assert_eq!(status, 0);
}

fn it_is_recorded(_: usize) {
    if env::var_os("FILCH_TRACE").is_some() {
        return rayon::scope(|s| s.spawn(|_| _ = sleepy_items(|| ())));
    }
    let file = format!("{}/{}.json", env!("CARGO_TARGET_TMPDIR"), process::id());
    assert!(
        this_case("it_is_recorded")
            .env("FILCH_TRACE", &file)
            .status()
            .unwrap()
            .success()
    );
    let trace = fs::read_to_string(&file).unwrap();
    fs::remove_file(file).unwrap();
    assert!(trace.contains(r#""cat":"task","name":"global::it_is_recorded""#));
    assert!(trace.contains(r#""cat":"fork","name":"global::sleepy_items""#));
}

fn a_panic_with_no_handler_ends_the_program(_: usize) {
    if env::var_os("PANIC").is_some() {
        rayon::spawn(|| panic!("lost"));
        return Flag::default().wait();
    }
    let ended = this_case("a_panic_with_no_handler_ends_the_program")
        .env("PANIC", "")
        .output();
    let ended = ended.unwrap();
    assert!(
        !ended.status.success()
            && String::from_utf8_lossy(&ended.stderr).contains("no panic handler")
    );
}

fn this_case(name: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("CASE", name);
    command
}

fn main() {
    macro_rules! named {
        ($($case:ident),*) => { [$((stringify!($case), $case as fn(usize))),*] };
    }
    let cases = named![
        a_caller_works_at_once,
        an_index_has_one_holder_among_many_callers,
        a_mutex_may_be_held_round_a_nested_par_iter,
        work_sees_what_a_broadcast_has_set,
        the_first_broadcast_comes_after_what_a_caller_has_spawned,
        a_broadcast_comes_before_what_a_caller_spawns_later,
        a_broadcast_reaches_a_caller_that_holds_an_index,
        special_threads_do_all_the_work,
        the_filch_crate_shares_the_pool,
        a_forked_child_works,
        it_is_recorded,
        a_panic_with_no_handler_ends_the_program
    ];
    if let Ok(chosen) = env::var("CASE") {
        let (_, case) = cases.into_iter().find(|(name, _)| *name == chosen).unwrap();
        return case(env::var("RAYON_NUM_THREADS").unwrap().parse().unwrap());
    }
    for (name, _) in cases {
        for threads in SIZES {
            let status = this_case(name)
                .env("RAYON_NUM_THREADS", threads.to_string())
                .status();
            assert!(
                status.unwrap().success(),
                "{name} failed with {threads} threads"
            );
        }
        println!("test {name} ... ok");
    }
}
