//! Finds the words of a shell script that may be paths.

use super::ListedFile;

/// What goes before a word, so that it names a file's copy. The word keeps its own quotes.
pub(crate) const FILES_PREFIX: &str = "\"$REPRISE_FILES\"/";
const MAX_DEPTH: usize = 64;

pub(super) fn point_at_copies(script: &str, files: &[ListedFile]) -> String {
    let (mut pointed, mut copied) = (String::new(), 0);
    for (start, path) in paths_in(script) {
        if files.iter().any(|file| file.path == path) {
            pointed.extend([&script[copied..start], FILES_PREFIX]);
            copied = start;
        }
    }
    pointed + &script[copied..]
}

/// Each word with no expansion in it, and what follows the `=` in such a word: where it starts,
/// and its text without quotes or a leading `./`. Comments, here-documents and the targets of
/// `>` have none.
pub(crate) fn paths_in(script: &str) -> Vec<(usize, String)> {
    let mut scanner = Scanner {
        script: script.as_bytes(),
        at: 0,
        depth: 0,
        found: Vec::new(),
    };
    scanner.commands(None);
    scanner.found
}

struct Scanner<'a> {
    script: &'a [u8],
    at: usize,
    depth: usize,
    found: Vec<(usize, String)>,
}

#[derive(Default)]
struct Word {
    text: Vec<u8>,
    expands: bool,
    /// What follows its first `=`, as offsets in the script and in `text`.
    value: Option<(usize, usize)>,
}

#[derive(Default)]
enum Role {
    #[default]
    Argument,
    Written,
    EndsDocument,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        self.script.get(self.at..).unwrap_or_default()
    }

    fn take(&mut self, start: &[u8]) -> bool {
        let is_there = self.rest().starts_with(start);
        self.at += if is_there { start.len() } else { 0 };
        is_there
    }

    /// Stops in front of `end`.
    fn until(&mut self, end: &[u8]) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.windows(end.len()).position(|it| it == end);
        let passed = &rest[..length.unwrap_or(rest.len())];
        self.at += passed.len();
        passed
    }

    /// Up to the `closer` of a command substitution, or the end.
    fn commands(&mut self, closer: Option<u8>) {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.at = self.script.len();
        }
        let (mut role, mut documents, mut subshells) = (Role::Argument, Vec::<Vec<u8>>::new(), 0);
        while let Some(&byte) = self.rest().first() {
            if self.take(b"\\\n") || self.take(b"<<<") {
                continue;
            }
            if self.take(b"<<-") || self.take(b"<<") {
                role = Role::EndsDocument;
                continue;
            }
            if byte == b'#' {
                self.until(b"\n");
                continue;
            }
            if !ends_word(byte, closer) {
                let (start, word) = (self.at, self.word(closer));
                match std::mem::take(&mut role) {
                    Role::EndsDocument => documents.push(word.text),
                    Role::Argument if !word.expands => self.keep(start, &word),
                    _ => {}
                }
                continue;
            }
            self.at += 1;
            match byte {
                b'(' => subshells += 1,
                b')' if subshells > 0 => subshells -= 1,
                _ if Some(byte) == closer => break,
                b'>' => role = Role::Written,
                b'\n' => documents.drain(..).for_each(|end| self.pass_document(&end)),
                _ => {}
            }
        }
        self.depth -= 1;
    }

    fn pass_document(&mut self, end: &[u8]) {
        loop {
            let line = self.until(b"\n");
            if !self.take(b"\n") || line.trim_ascii_start() == end {
                return;
            }
        }
    }

    fn keep(&mut self, start: usize, word: &Word) {
        for (start, skipped) in [(start, 0)].into_iter().chain(word.value) {
            let text = String::from_utf8_lossy(&word.text[skipped..]);
            let path = text.strip_prefix("./").unwrap_or(&text);
            self.found.push((start, path.to_owned()));
        }
    }

    fn word(&mut self, closer: Option<u8>) -> Word {
        let (mut word, mut quoted) = (Word::default(), false);
        while let Some(&byte) = self.rest().first() {
            if !quoted && ends_word(byte, closer) {
                break;
            }
            self.at += 1;
            match byte {
                b'"' => quoted = !quoted,
                b'\'' if !quoted => {
                    word.text.extend(self.until(b"'"));
                    self.take(b"'");
                }
                b'\\' => {
                    word.text.extend(self.rest().first());
                    self.at += 1;
                }
                b'`' | b'$' => {
                    word.expands = true;
                    self.expansion(byte);
                }
                _ => word.text.push(byte),
            }
            if byte == b'=' && !quoted {
                word.value.get_or_insert((self.at, word.text.len()));
            }
        }
        word
    }

    fn expansion(&mut self, opener: u8) {
        if opener == b'`' {
            self.commands(Some(b'`'));
        } else if self.take(b"((") {
            self.until(b"))");
            self.take(b"))");
        } else if self.take(b"(") {
            self.commands(Some(b')'));
        } else if self.take(b"{") {
            self.until(b"}");
        }
    }
}

fn ends_word(byte: u8, closer: Option<u8>) -> bool {
    b" \t\n;&|<>()".contains(&byte) || Some(byte) == closer
}
