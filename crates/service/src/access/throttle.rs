//! Limits wrong passwords, so that one guesser holds up nobody else.

use std::{
    hash::{BuildHasher, RandomState},
    net::{IpAddr, Ipv6Addr},
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use model::{Error, ErrorKind, Result, counted};

/// Names and addresses are hashed into this many counters, so no flood can grow or empty them.
const COUNTERS: usize = 1 << 14;

/// So many wrong passwords at once, and then one in each interval.
#[derive(Clone, Copy)]
struct Limit {
    burst: u32,
    interval_seconds: u32,
}

const FOR_NAME_AT_ADDRESS: Limit = Limit {
    burst: 5,
    interval_seconds: 60,
};
const FOR_ADDRESS: Limit = Limit {
    burst: 20,
    interval_seconds: 15,
};
/// Looser than what one address is allowed, so that it takes several to use it up.
const FOR_NAME: Limit = Limit {
    burst: 20,
    interval_seconds: 30,
};

#[derive(Clone, Copy)]
pub(super) struct Guess<'a> {
    pub name: &'a str,
    /// `None` for one who is logged in already.
    pub address: Option<IpAddr>,
    /// The user has logged in from there before, so what others get wrong does not count.
    pub is_familiar: bool,
}

pub(super) struct Throttle {
    hasher: RandomState,
    origin: Instant,
    /// The second after `origin` at which each counter is back at zero.
    clear_at: Mutex<Vec<u32>>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self {
            hasher: RandomState::new(),
            origin: Instant::now(),
            clear_at: Mutex::new(vec![0; 3 * COUNTERS]),
        }
    }
}

/// One IPv6 client has a whole /64.
pub(super) fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(it) => Ipv6Addr::from_bits(it.to_bits() & (u128::MAX << 64)).into(),
        other => other,
    }
}

impl Throttle {
    fn clear_at(&self) -> MutexGuard<'_, Vec<u32>> {
        self.clear_at
            .lock()
            .expect("nothing panics under this lock")
    }

    fn counters(&self, guess: Guess) -> Vec<(usize, Limit)> {
        let all = [
            (FOR_NAME_AT_ADDRESS, Some(guess.name), guess.address),
            (FOR_ADDRESS, None, guess.address),
            (FOR_NAME, Some(guess.name), None),
        ];
        let counted = all.into_iter().take(if guess.is_familiar { 1 } else { 3 });
        let place = |(row, (limit, name, address))| {
            let column = self.hasher.hash_one((name, address)) as usize % COUNTERS;
            (row * COUNTERS + column, limit)
        };
        counted.enumerate().map(place).collect()
    }

    /// Counts the guess as wrong before it is tried, so that many at once gain nothing.
    pub fn charge(&self, guess: Guess) -> Result<()> {
        self.charge_as("wrong passwords", guess)
    }

    /// A refusal says that there were too many `failures`.
    pub fn charge_as(&self, failures: &str, guess: Guess) -> Result<()> {
        let (counters, now) = (self.counters(guess), self.origin.elapsed().as_secs() as u32);
        let mut clear_at = self.clear_at();
        let wait = |(place, limit): &(usize, Limit)| {
            clear_at[*place].saturating_sub(now + (limit.burst - 1) * limit.interval_seconds)
        };
        if let Some(seconds @ 1..) = counters.iter().map(wait).max() {
            let wait = counted(seconds.into(), "second");
            let message = format!("Too many {failures}. Try again in {wait}.");
            return Err(Error::new(ErrorKind::TooManyTries, message));
        }
        for (place, limit) in counters {
            clear_at[place] = clear_at[place].max(now) + limit.interval_seconds;
        }
        Ok(())
    }

    /// The guess was right.
    pub fn refund(&self, guess: Guess) {
        let mut clear_at = self.clear_at();
        for (place, limit) in self.counters(guess) {
            clear_at[place] = clear_at[place].saturating_sub(limit.interval_seconds);
        }
    }
}
