//! Runs the machine over random graphs, with a possible fault or order at every step, and checks
//! its promises. `REPRISE_TEST_SEEDS=17` replays one seed, and `0..100000` runs a range.

mod checks;
mod engine;
mod faults;
mod graph;
mod operator;
mod settle;
mod world;

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
};

use self::engine::{Flaw, Simulation};

const STEPS: usize = 60;
/// Orders and late reports that still come once the instance has ended for good.
const STEPS_AFTER_THE_END: usize = 8;
const FAILURES_PER_THREAD: usize = 5;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("REPRISE_TEST_SEEDS") else {
        return 0..2000;
    };
    let number = |text: &str| -> u64 { text.parse().expect("REPRISE_TEST_SEEDS is N or N..M") };
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// The error is the broken promise, and the steps that led to it.
fn run(seed: u64, flaw: Option<Flaw>) -> Result<(), (String, String)> {
    let mut simulation = Simulation::new(seed, flaw);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        simulation.start();
        for _ in 0..STEPS {
            simulation.step();
            let state = simulation.instance.state;
            if !state.is_live() && !state.is_stopped() {
                break;
            }
        }
        (0..STEPS_AFTER_THE_END).for_each(|_| simulation.step());
        simulation.settle();
    }));
    outcome.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        (text.unwrap_or_default().to_owned(), simulation.story())
    })
}

#[test]
fn promises_hold_for_every_seed() {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let search = |first| {
        let seeds = seeds().skip(first).step_by(threads);
        let failures = seeds.filter_map(|seed| Some((seed, run(seed, None).err()?)));
        failures.take(FAILURES_PER_THREAD).collect::<Vec<_>>()
    };
    let mut failures: Vec<_> = thread::scope(|scope| {
        let searches = Vec::from_iter((0..threads).map(|it| scope.spawn(move || search(it))));
        searches
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    failures.sort();
    if let Some((_, (_, story))) = failures.first() {
        let line = |(seed, (broken, _)): &(u64, (String, String))| {
            format!("\nREPRISE_TEST_SEEDS={seed} fails: {broken}")
        };
        panic!("{story}\n{}", failures.iter().map(line).collect::<String>());
    }
}

#[test]
fn checks_catch_a_faulty_engine() {
    for (flaw, promise) in [
        (Flaw::AnswersBeforeSaving, "acknowledged"),
        (Flaw::SavesOnlyNewAttempts, "acknowledged"),
        (Flaw::LeavesOrphans, "beside"),
        (Flaw::SetsNoTimer, "stuck"),
        (Flaw::MailsBeforeSaving, "mailed"),
        (Flaw::IgnoresCheckpoints, "rows"),
    ] {
        let is_caught = |seed| run(seed, Some(flaw)).is_err_and(|it| it.0.contains(promise));
        assert!((0..1000).any(is_caught), "nothing noticed {flaw:?}");
    }
}
