//! Hides secrets in text, whole or as it arrives.

use aho_corasick::AhoCorasick;

/// Masking a shorter secret would garble ordinary text, and show what the secret is.
const MIN_SECRET_BYTES: usize = 4;
const STARS: &[u8] = b"***";

/// Replaces secrets with `***`. Secrets that overlap in the text become one `***`.
#[derive(Clone)]
pub struct Mask {
    secrets: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Mask {
    /// Secrets under 4 bytes are left alone.
    pub fn new(secrets: &[String]) -> Self {
        let secrets: Vec<String> = secrets
            .iter()
            // A shell often drops the white space around a value.
            .filter_map(|secret| {
                [secret.trim(), secret]
                    .into_iter()
                    .find(|form| form.len() >= MIN_SECRET_BYTES)
            })
            .map(str::to_owned)
            .collect();
        let finder = (!secrets.is_empty())
            .then(|| AhoCorasick::new(&secrets).expect("secrets are far smaller than 2 GiB"));
        Self { secrets, finder }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut masking = Masking::new(self);
        let masked = [masking.push(text.as_bytes()), masking.finish()].concat();
        String::from_utf8_lossy(&masked).into_owned()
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
        let mut found: Vec<_> = (self.mask.finder.iter())
            .flat_map(|finder| finder.find_overlapping_iter(&self.held))
            .filter(|secret| secret.start() < end)
            .collect();
        found.sort_by_key(|secret| secret.start());

        let mut shown = Vec::with_capacity(end);
        let mut done = self.hidden;
        for secret in found {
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
