//! What this process knows of each capture, beside what its attempts save.

use std::{
    collections::{HashMap, VecDeque},
    sync::Mutex,
    time::{Duration, Instant},
};

use model::{Rate, Timestamp, Verification};

const MAX_RATES: usize = 600;
/// Reports come about once a second, and in bursts when tables begin and end.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(800);

#[derive(Default)]
pub(crate) struct Board(Mutex<HashMap<String, Entry>>);

#[derive(Default)]
pub(super) struct Entry {
    pub rates: VecDeque<Rate>,
    /// How many of the newest rates other nodes have yet to be sent.
    unsent_rates: usize,
    /// When the last rate was taken, and the running attempt's count of changes then.
    pub counted: Option<(Instant, u64)>,
    /// The last measurement, or why there was none.
    pub held_log: Option<Result<Option<u64>, String>>,
    pub verification: Option<Verification>,
}

impl Board {
    pub(super) fn with<T>(&self, id: &str, work: impl FnOnce(&mut Entry) -> T) -> T {
        let mut entries = self.0.lock().expect("nothing panics under this lock");
        work(entries.entry(id.to_owned()).or_default())
    }

    pub(super) fn remove(&self, id: &str) {
        self.with(id, |entry| *entry = Entry::default());
    }

    pub(super) fn take_unsent_rates(&self) -> Vec<(String, Vec<Rate>)> {
        let mut entries = self.0.lock().expect("nothing panics under this lock");
        let with_news = entries.iter_mut().filter(|it| it.1.unsent_rates > 0);
        Vec::from_iter(with_news.map(|(id, entry)| {
            let unsent = std::mem::take(&mut entry.unsent_rates);
            let sent = entry.rates.len().saturating_sub(unsent);
            (id.clone(), entry.rates.range(sent..).copied().collect())
        }))
    }

    /// `changes` is all that the running attempt has committed.
    pub fn count(&self, id: &str, changes: u64) {
        self.with(id, |entry| {
            let Some((then, before)) = entry.counted.filter(|it| it.0.elapsed() >= SHORTEST_SAMPLE)
            else {
                return;
            };
            if entry.rates.len() == MAX_RATES {
                entry.rates.pop_front();
            }
            let rate = changes.saturating_sub(before) as f64 / then.elapsed().as_secs_f64();
            entry.rates.push_back(Rate {
                at: Timestamp::now(),
                // A lone change must show.
                changes_per_second: rate.ceil() as u64,
            });
            entry.unsent_rates += 1;
            entry.counted = Some((Instant::now(), changes));
        });
    }
}
