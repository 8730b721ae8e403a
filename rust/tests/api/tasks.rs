use crate::support::{Counter, at_both_depths, busy_pool, fail, panic_of, pool};
use filch::{JoinHandle, Scope};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

struct OnWake<F>(F);

impl<F: Fn()> Wake for OnWake<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

fn waker(wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(OnWake(wake)).into()
}

fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// Polls again only when woken, so a lost wake hangs it.
fn block_on<F: Future>(future: F) -> F::Output {
    let (wake, woken) = mpsc::channel();
    let (mut future, waker) = (pin!(future), waker(move || _ = wake.send(())));
    loop {
        match poll(&mut future, &waker) {
            Poll::Ready(result) => return result,
            Poll::Pending => woken.recv().unwrap(),
        }
    }
}

#[test]
fn branches_run_at_once_and_borrow_mutably() {
    at_both_depths(&pool(2), || {
        let (arrived, mut pair) = (Counter::default(), [0, 0]);
        let [a, b] = &mut pair;
        let set = |place: &mut i32, value| {
            arrived.meet(2);
            *place = value;
            Box::new(value)
        };
        let results = filch::join(|| set(a, 1), || set(b, 2));
        assert_eq!((pair, *results.0, *results.1), ([1, 2], 1, 2));
    });
}

#[test]
fn joins_nest_deeply_and_a_panic_may_come_from_any_leaf() {
    fn chain(depth: u32) -> u32 {
        match depth {
            0 => 0,
            _ => filch::join(|| chain(depth - 1), || 1).0 + 1,
        }
    }
    fn leaves(first: u32, count: u32, failing: u32) -> Vec<u32> {
        (count == 1 && first == failing).then(|| fail("leaf"));
        if count == 1 {
            return vec![first];
        }
        let half = |offset| move || leaves(first + offset, count / 2, failing);
        let (left, right) = filch::join(half(0), half(count / 2));
        [left, right].concat()
    }
    let pool = pool(4);
    let tall = thread::Builder::new().stack_size(16 << 20);
    assert_eq!(tall.spawn(|| chain(2000)).unwrap().join().unwrap(), 2000);
    for failing in (0..1024).step_by(31) {
        assert_eq!(panic_of(|| pool.run(|| leaves(0, 1024, failing))), "leaf");
        assert!(pool.run(|| leaves(0, 1024, 1024)).into_iter().eq(0..1024));
    }
}

#[test]
fn a_scope_waits_for_tasks_from_tasks_and_from_other_threads() {
    fn grow<'scope>(s: &'scope Scope<'scope, '_>, leaves: &'scope Counter, depth: u32) {
        match depth {
            0 => _ = leaves.add(),
            _ => (0..2).for_each(|_| s.spawn(move || grow(s, leaves, depth - 1))),
        }
    }
    for threads in [1, 4] {
        let leaves = Counter::default();
        pool(threads).run(|| {
            filch::scope(|s| {
                grow(s, &leaves, 8);
                thread::scope(|outside| _ = outside.spawn(|| grow(s, &leaves, 8)));
            });
        });
        assert_eq!(leaves.get(), 512);
    }
}

#[test]
fn tasks_join_tasks_on_any_pool() {
    fn fib(n: u32) -> u32 {
        if n < 2 {
            return n;
        }
        let other = filch::spawn(move || fib(n - 1));
        fib(n - 2) + other.join()
    }
    for threads in [1, 2, 8] {
        assert_eq!(pool(threads).spawn(|| fib(15)).join(), 610);
    }
}

#[test]
fn join_runs_a_task_that_no_worker_is_free_for() {
    let (pool, release) = busy_pool();
    let task = pool.spawn(|| thread::current().id());
    assert!(!task.is_finished());
    assert_eq!(task.join(), thread::current().id());
    drop(release);
}

#[test]
fn a_task_that_joins_itself_panics() {
    let (give, take) = mpsc::channel::<JoinHandle<()>>();
    let (report, reported) = mpsc::channel();
    let pool = pool(2);
    let own = pool.spawn(move || _ = report.send(panic_of(|| take.recv().unwrap().join())));
    give.send(own).unwrap();
    assert!(reported.recv().unwrap().contains("inside its own"));
}

#[test]
fn awaiting_gives_the_result_or_the_panic() {
    let pool = pool(2);
    let sum = block_on(async {
        let mut sum = 0;
        for i in 0..1000 {
            sum += pool.spawn(move || i).await;
        }
        sum
    });
    assert_eq!(sum, 499_500);
    assert_eq!(panic_of(|| block_on(pool.spawn(|| fail("x")))), "x");
}

#[test]
fn only_the_latest_waker_of_a_live_handle_is_woken() {
    let (pool, release) = busy_pool();
    let (wake, woken) = mpsc::channel();
    let named = |name| {
        let wake = wake.clone();
        waker(move || wake.send(name).unwrap())
    };
    let (mut kept, mut dropped) = (pool.spawn(|| 1), pool.spawn(|| 2));
    assert!(poll(&mut kept, &named("stale")).is_pending());
    assert!(poll(&mut kept, &named("latest")).is_pending());
    assert!(poll(&mut dropped, &named("dropped")).is_pending());
    drop((dropped, release, wake));
    assert!(woken.iter().eq(["latest"]));

    assert_eq!(poll(&mut kept, Waker::noop()), Poll::Ready(1));
    assert!(panic_of(|| kept.join()).contains("taken already"));
}

#[test]
fn a_waker_may_poll_the_handle_and_then_panic() {
    let (pool, release) = busy_pool();
    let handle = Arc::new(Mutex::new(pool.spawn(|| 1)));
    let (report, reported) = mpsc::channel();
    let same = Arc::clone(&handle);
    let eager = waker(move || {
        let result = poll(&mut *same.lock().unwrap(), Waker::noop());
        report.send(result).unwrap();
        fail("waker");
    });
    assert!(poll(&mut *handle.lock().unwrap(), &eager).is_pending());
    drop(release);
    assert_eq!(reported.recv(), Ok(Poll::Ready(1)));
}

#[test]
fn a_polled_handle_can_be_joined_on_the_only_worker() {
    let pool = pool(1);
    let outer = pool.spawn(|| {
        let (go, wait) = mpsc::channel();
        let mut inner = filch::spawn(move || wait.recv());
        assert!(poll(&mut inner, Waker::noop()).is_pending());
        go.send(1).unwrap();
        inner.join()
    });
    assert_eq!(block_on(outer), Ok(1));
}
