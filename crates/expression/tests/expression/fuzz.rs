//! Seeded cases of damaged input, each with a bound on its time and its memory. The tests of
//! `connectors` use this file too. `REPRISE_TEST_SEEDS=17` replays a case, and `0..100000` a range.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::ops::Range;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use fastrand::Rng;

/// A case takes milliseconds, but the machine may be busy.
const HANG: Duration = Duration::from_secs(30);
/// For buffers and connections, whatever the input.
const FIXED_BYTES: usize = 4 << 20;
const BYTES_PER_INPUT_BYTE: usize = 1 << 10;
/// A case that runs away ends the tests here, rather than the machine.
const RUNAWAY_BYTES: isize = 1 << 30;

thread_local! {
    /// While a case runs: the bytes that it holds, and the most that it has held.
    static HELD: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(bytes: isize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if let Some((now, most)) = HELD.get() {
        let now = now.saturating_add(bytes);
        if now > RUNAWAY_BYTES {
            return std::ptr::null_mut();
        }
        HELD.set(Some((now, most.max(now))));
    }
    allocate()
}

// SAFETY: each call goes to the system's allocator as it came, or else fails.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those of the same call.
        counted(layout.size() as isize, || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, at: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size as isize - layout.size() as isize;
        // SAFETY: the caller's promises are those of the same call.
        counted(growth, || unsafe { System.realloc(at, layout, size) })
    }

    unsafe fn dealloc(&self, at: *mut u8, layout: Layout) {
        let less = |(now, most): (isize, isize)| (now - layout.size() as isize, most);
        HELD.set(HELD.get().map(less));
        // SAFETY: the caller's promises are those of the same call.
        unsafe { System.dealloc(at, layout) }
    }
}

fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("REPRISE_TEST_SEEDS") else {
        return 0..usual;
    };
    let number = |text: &str| -> u64 { text.parse().expect("REPRISE_TEST_SEEDS is N or N..M") };
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// There are `usual` of them, unless the environment chooses the seeds.
pub fn cases(usual: u64) -> impl Iterator<Item = Case> {
    watched(seeds(usual))
}

/// For inputs that are made by hand.
pub fn each<T>(inputs: impl IntoIterator<Item = T>) -> impl Iterator<Item = (T, Case)> {
    inputs.into_iter().zip(watched(0..u64::MAX))
}

fn watched(seeds: Range<u64>) -> impl Iterator<Item = Case> {
    let (begun, beginnings) = channel();
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::thread::spawn(move || {
        let mut seed = 0;
        loop {
            seed = match beginnings.recv_timeout(HANG) {
                Ok(next) => next,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    // Nothing else stops a thread, and what `eprintln` is given would be lost.
                    let _ = writeln!(std::io::stderr(), "{test} hangs at the seed {seed}");
                    std::process::abort();
                }
            };
        }
    });
    seeds.map(move |seed| {
        begun.send(seed).unwrap();
        HELD.set(Some((0, 0)));
        let random = Rng::with_seed(seed);
        Case { seed, random }
    })
}

/// It counts the memory of its own thread.
pub struct Case {
    seed: u64,
    pub random: Rng,
}

impl Case {
    pub fn damaged(&mut self, valid: &[u8]) -> Vec<u8> {
        let (mut bytes, random) = (valid.to_vec(), &mut self.random);
        for _ in 0..random.choice([1, 1, 2, 5]).unwrap() {
            let start = random.usize(..=bytes.len());
            let length = random.choice([1, 1, 2, 4, 8, 24]).unwrap();
            let part = start..bytes.len().min(start + length);
            match random.u8(..10) {
                0 => bytes.truncate(start),
                1 => drop(bytes.drain(part)),
                2 => {
                    let again = bytes[part].repeat(random.choice([1, 3, 40, 200]).unwrap());
                    bytes.splice(start..start, again);
                }
                // Lengths and counts at their ends, in either byte order.
                3 | 4 => bytes[part].fill(random.choice([0, 0x7f, 0x80, 0xfe, 0xff]).unwrap()),
                5 => random.fill(&mut bytes[part]),
                _ if part.is_empty() => bytes.push(random.u8(..)),
                6 | 7 => bytes[start] ^= 1 << random.u8(..8),
                _ => bytes[start] = bytes[start].wrapping_add_signed(random.i8(-4..=4)),
            }
        }
        bytes
    }

    #[track_caller]
    pub fn assert_memory_fits(&self, input: &[u8]) {
        let (most, length) = (HELD.get().unwrap().1 as usize, input.len());
        assert!(
            most <= FIXED_BYTES + BYTES_PER_INPUT_BYTE * length,
            "{length} bytes of input took {most} of memory"
        );
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        HELD.set(None);
        if std::thread::panicking() {
            eprintln!("The seed was {}.", self.seed);
        }
    }
}
