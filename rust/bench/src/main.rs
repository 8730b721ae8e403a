//! Times the crate against Rayon and Fork Union, in short rounds that alternate the contenders.

mod measure;
mod peers;
mod work;

use measure::quantile;
use std::collections::HashMap;
use std::env;
use std::process::{Command, ExitCode, Stdio};

struct Case {
    name: &'static str,
    unit: &'static str,
    /// Each peer, with the least multiple of filch's time that it should take.
    peers: &'static [(&'static str, Option<f64>)],
}

const N_BODY_PEERS: &[(&str, Option<f64>)] = &[
    ("serial", None),
    ("rayon", None),
    ("rayon-bands", None),
    ("fork-union", Some(1.0)),
];

const SUM_PEERS: &[(&str, Option<f64>)] = &[
    ("serial", None),
    ("rayon", Some(3.0)),
    ("rayon-bands", Some(3.0)),
    ("fork-union", Some(1.0)),
];

/// In `sum-bands` and `nbody-adaptive` the peers do as in the case before, and only filch differs.
const CASES: [Case; 6] = [
    Case {
        name: "join",
        unit: "a fork",
        peers: &[("serial", None), ("rayon", Some(1.5))],
    },
    Case {
        name: "sum",
        unit: "a sum",
        peers: SUM_PEERS,
    },
    Case {
        name: "sum-bands",
        unit: "a sum",
        peers: SUM_PEERS,
    },
    Case {
        name: "nbody-fixed",
        unit: "a step",
        peers: N_BODY_PEERS,
    },
    Case {
        name: "nbody-dynamic",
        unit: "a step",
        peers: N_BODY_PEERS,
    },
    Case {
        name: "nbody-adaptive",
        unit: "a step",
        peers: N_BODY_PEERS,
    },
];

fn run_child(contender: &str, case: &str) -> (f64, String) {
    let mut child = Command::new(env::current_exe().expect("the program has no path"));
    child
        .args(["--one", contender, case])
        .stderr(Stdio::inherit());
    let output = child.output().expect("the program could not start itself");
    assert!(output.status.success(), "{contender} failed on {case}");
    let line = String::from_utf8_lossy(&output.stdout);
    let (time, checksum) = line.split_once(' ').expect("it prints two numbers");
    (time.parse().expect("it prints a time"), checksum.to_owned())
}

fn compare(case: &Case, rounds: usize) {
    let mut order: Vec<_> = case
        .peers
        .iter()
        .map(|peer| peer.0)
        .chain(["filch"])
        .collect();
    let mut times: HashMap<&str, Vec<f64>> = HashMap::new();
    let (mut trips, mut expected) = (Vec::new(), None);
    for _ in 0..rounds {
        trips.push(measure::trip());
        for &contender in &order {
            let (time, checksum) = run_child(contender, case.name);
            let expected = expected.get_or_insert_with(|| checksum.clone());
            assert_eq!(checksum, *expected, "{contender} is wrong on {}", case.name);
            times.entry(contender).or_default().push(time);
        }
        order.rotate_left(1);
    }

    let (own, trip) = (quantile(times["filch"].clone(), 0.5), quantile(trips, 0.5));
    println!(
        "\n{}: filch takes {own:.1} ns {} (trip {trip:.0} ns)",
        case.name, case.unit
    );
    for &(peer, target) in case.peers {
        let pairs = times[peer].iter().zip(&times["filch"]);
        let ratios: Vec<f64> = pairs.map(|(theirs, ours)| theirs / ours).collect();
        let [low, median, high] = [0.25, 0.5, 0.75].map(|at| quantile(ratios.clone(), at));
        let verdict = match target {
            Some(least) if median >= least => format!("  meets {least}"),
            Some(least) => format!("  MISSES {least}"),
            None => String::new(),
        };
        println!("  {peer:<12} {median:6.3}  ({low:.2} to {high:.2}){verdict}");
    }
}

fn main() -> ExitCode {
    let threads = filch::default_pool().size();
    let arguments: Vec<String> = env::args().skip(1).collect();
    let rounds = match &arguments[..] {
        [flag, contender, case] if flag == "--one" => {
            let (time, checksum) = measure::contender(contender, case, threads);
            println!("{time} {checksum}");
            return ExitCode::SUCCESS;
        }
        [] => Some(9),
        [rounds] => rounds.parse().ok().filter(|&rounds| rounds > 0),
        _ => None,
    };
    let Some(rounds) = rounds else {
        eprintln!("usage: rust/bench/run [ROUNDS], where ROUNDS is 1 or more");
        return ExitCode::from(2);
    };
    println!("From Rust, on {threads} threads. Each peer's time is divided by filch's, so above 1");
    println!("filch is faster: the median of {rounds} rounds, and the quartiles.");
    CASES.iter().for_each(|case| compare(case, rounds));
    ExitCode::SUCCESS
}
