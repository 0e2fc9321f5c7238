//! Named places where tests have a debug build kill itself.

/// With `REPRISE_TEST_CRASH_AT=name:n`, the process gets SIGKILL the nth time that it passes `name`.
#[cfg(debug_assertions)]
pub(crate) fn crash_point(name: &str) {
    use std::sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    };

    use rustix::process::{Signal, getpid, kill_process};

    static CHOSEN: LazyLock<Option<(String, AtomicU64)>> = LazyLock::new(|| {
        let choice = std::env::var("REPRISE_TEST_CRASH_AT").ok()?;
        let (name, passes) = choice.split_once(':')?;
        Some((name.to_owned(), AtomicU64::new(passes.parse().ok()?)))
    });
    if let Some((chosen, passes_left)) = &*CHOSEN
        && chosen == name
        && passes_left.fetch_sub(1, Ordering::Relaxed) == 1
    {
        kill_process(getpid(), Signal::KILL).expect("a process may kill itself");
    }
}

#[cfg(not(debug_assertions))]
pub(crate) fn crash_point(_name: &str) {}
