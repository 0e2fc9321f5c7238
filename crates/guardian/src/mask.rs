//! Hides secrets in text, whole or as it arrives.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Match};

/// Masking a shorter secret would garble ordinary text, and show what the secret is.
const MIN_SECRET_BYTES: usize = 4;
const STARS: &[u8] = b"***";

/// Replaces secrets with `***`. Secrets that overlap in the text become one `***`.
#[derive(Clone)]
pub struct Mask {
    secrets: Vec<String>,
    /// Built at first use, since many commands print nothing.
    finder: OnceLock<AhoCorasick>,
}

impl Mask {
    /// Secrets under 4 bytes are left alone.
    pub fn new(secrets: &[String]) -> Self {
        let secrets = secrets
            .iter()
            // A shell often drops the white space around a value.
            .filter_map(|secret| {
                [secret.trim(), secret]
                    .into_iter()
                    .find(|form| form.len() >= MIN_SECRET_BYTES)
            })
            .map(str::to_owned)
            .collect();
        Self {
            secrets,
            finder: OnceLock::new(),
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut masking = Masking::new(self);
        let masked = [masking.push(text.as_bytes()), masking.finish()].concat();
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// Every secret in `bytes`, by where it starts.
    fn find_in(&self, bytes: &[u8]) -> Vec<Match> {
        if self.secrets.is_empty() || bytes.is_empty() {
            return Vec::new();
        }
        let build = || AhoCorasick::new(&self.secrets).expect("secrets are far under 2 GiB");
        let finder = self.finder.get_or_init(build);
        let mut found: Vec<_> = finder.find_overlapping_iter(bytes).collect();
        found.sort_by_key(Match::start);
        found
    }

    /// Where a secret may have begun that `bytes` do not hold the whole of, or else their end.
    fn start_of_unfinished(&self, bytes: &[u8]) -> usize {
        let starts = self.secrets.iter().filter_map(|secret| {
            let earliest = bytes.len().saturating_sub(secret.len() - 1);
            (earliest..bytes.len()).find(|&start| secret.as_bytes().starts_with(&bytes[start..]))
        });
        starts.min().unwrap_or(bytes.len())
    }
}

/// Masks a stream. The result is the same however the stream is cut into pieces.
pub(crate) struct Masking<'a> {
    mask: &'a Mask,
    /// Bytes that may turn out to begin a secret.
    held: Vec<u8>,
    /// How many of them are already behind a `***`, as the end of another secret.
    hidden: usize,
}

impl<'a> Masking<'a> {
    pub fn new(mask: &'a Mask) -> Self {
        Self {
            mask,
            held: Vec::new(),
            hidden: 0,
        }
    }

    /// Gives all that is now safe to show.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        self.release(self.mask.start_of_unfinished(&self.held))
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let mut shown = Vec::with_capacity(end);
        let mut done = self.hidden;
        let found = self.mask.find_in(&self.held);
        for secret in found.iter().take_while(|secret| secret.start() < end) {
            if secret.start() >= done {
                shown.extend_from_slice(&self.held[done..secret.start()]);
                shown.extend_from_slice(STARS);
            }
            done = done.max(secret.end());
        }
        shown.extend_from_slice(&self.held[done.min(end)..end]);
        self.held.drain(..end);
        self.hidden = done.saturating_sub(end);
        shown
    }
}
