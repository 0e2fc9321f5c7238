//! The files that hold messages from when they are received until they are in the target.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use model::{Failure, FailureClass, counted};

use super::broker::RECEIVE_BYTES;
use super::message::Message;
use super::record::{Next, Records, SIGNATURE, encode};
use crate::fault::{Result, refused};

/// A queue that is never quiet goes on in a new file, so that the old one can be removed.
const FILE_BYTES: u64 = 16 << 20;

/// An attempt numbers its files one after another, from the time at which it began, and at least
/// this far beyond the target's place. So they all come after those that an earlier attempt wrote
/// on another node, even one that woke up later, and the target's place shows those to be stale.
const ATTEMPT_GAP: u64 = 1 << 20;

/// A place in the files: all records before it, and all of older files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    file: u64,
    offset: u64,
}

impl Mark {
    pub fn to_text(self) -> String {
        format!("{:016x}:{}", self.file, self.offset)
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let (file, offset) = text.split_once(':')?;
        Some(Self {
            file: u64::from_str_radix(file, 16).ok()?,
            offset: offset.parse().ok()?,
        })
    }
}

pub struct RecoveryFiles {
    dir: PathBuf,
    prefix: String,
    /// In nanoseconds. `None` once it has begun a file.
    began_at: Option<u64>,
    /// Left by earlier attempts, oldest first, and not yet read to their ends.
    unread: VecDeque<u64>,
    reading: Option<Records<File>>,
    /// The end of each file that has been read or written whole.
    ended: VecDeque<Mark>,
    writing: Option<File>,
    unsynced: Vec<u8>,
    /// Just after the last message that was read or appended.
    pub mark: Mark,
    /// The same for each message, until they are taken.
    pub marks: Vec<Mark>,
    pub notes: Vec<String>,
}

impl RecoveryFiles {
    pub fn new(dir: &Path, feed_id: &str) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        Self {
            began_at: Some(now.unwrap_or_default().as_nanos() as u64),
            dir: dir.to_owned(),
            prefix: format!("pmgmd_metadata_{feed_id}_"),
            unread: VecDeque::new(),
            reading: None,
            ended: VecDeque::new(),
            writing: None,
            unsynced: Vec::new(),
            mark: Mark::default(),
            marks: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn path(&self, file: u64) -> PathBuf {
        self.dir.join(format!("{}{file:016x}.dat", self.prefix))
    }

    fn unusable(&self, error: io::Error) -> Failure {
        let message = format!(
            "The recovery files in {} cannot be used: {error}. Check the folder and its free space.",
            self.dir.display()
        );
        Failure::new(FailureClass::RuntimeProcess, message)
    }

    /// Finds the files of earlier attempts, of which the target has all up to `committed`.
    pub fn find(&mut self, committed: Mark) -> Result<()> {
        self.mark = committed;
        let names = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            names => names.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let files = names
            .map_err(|it| self.unusable(it))?
            .into_iter()
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                u64::from_str_radix(name.strip_prefix(&self.prefix)?.strip_suffix(".dat")?, 16).ok()
            });
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        for file in files {
            match file < committed.file {
                true => self.ended.push_back(Mark { file, offset: 0 }),
                false => self.unread.push_back(file),
            }
        }
        Ok(())
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The newest file there is.
    pub fn newest(&self) -> Option<PathBuf> {
        let written = self.writing.as_ref().map(|_| self.mark.file);
        let file = written.or(self.unread.back().copied());
        Some(self.path(file.or(self.ended.back().map(|it| it.file))?))
    }

    /// Adds up to `max` messages that earlier attempts received and did not commit.
    pub fn replay(&mut self, max: usize, into: &mut Vec<Message>) -> Result<()> {
        let mut bytes = 0;
        while let Some(&file) = self
            .unread
            .front()
            .filter(|_| into.len() < max && bytes < RECEIVE_BYTES)
        {
            let path = self.path(file);
            let (next, offset) = self.next_record(&path).map_err(|it| self.unusable(it))?;
            match next {
                Next::Message(_) if (Mark { file, offset }) <= self.mark => continue,
                Next::Message(message) => {
                    bytes += message.body.len();
                    into.push(message);
                    self.mark = Mark { file, offset };
                    self.marks.push(self.mark);
                    continue;
                }
                // Those before the damage are committed first.
                Next::Damaged if !into.is_empty() => break,
                Next::Damaged => return Err(damaged(&path, offset)),
                Next::Torn(bytes) => self.notes.push(format!(
                    "Dropped the last {} of {}: a write was cut short. That message was never \
                     acknowledged, so the broker still has it.",
                    counted(bytes, "byte"),
                    path.display()
                )),
                Next::End => {}
            }
            self.reading = None;
            self.unread.pop_front();
            // With no record that is new, it can go as soon as all before it has been committed.
            self.ended.push_back(Mark { file, offset });
            self.mark = self.mark.max(Mark { file, offset });
        }
        Ok(())
    }

    fn next_record(&mut self, path: &Path) -> io::Result<(Next, u64)> {
        let records = match &mut self.reading {
            Some(records) => records,
            none => none.insert(Records::of_file(File::open(path)?)?),
        };
        let next = records.read()?;
        let offset = records.offset;
        if matches!(next, Next::Damaged) {
            self.reading = None;
        }
        Ok((next, offset))
    }

    /// They are durable only after `sync`.
    pub fn append(&mut self, messages: &[Message]) -> Result<()> {
        if self.writing.is_none() {
            self.begin_file().map_err(|it| self.unusable(it))?;
        }
        for message in messages {
            let before = self.unsynced.len();
            encode(message, &mut self.unsynced);
            self.mark.offset += (self.unsynced.len() - before) as u64;
            self.marks.push(self.mark);
        }
        match self.unsynced.len() >= RECEIVE_BYTES {
            true => self.sync(),
            false => Ok(()),
        }
    }

    fn begin_file(&mut self) -> io::Result<()> {
        let file = match self.began_at.take() {
            // The remainder keeps two nodes with slow clocks from choosing one number.
            Some(time) => time.max(self.mark.file + ATTEMPT_GAP + time % ATTEMPT_GAP),
            None => self.mark.file + 1,
        };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.dir)?;
        let mut options = File::options();
        self.writing = Some(
            options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(self.path(file))?,
        );
        self.unsynced = SIGNATURE.to_vec();
        let offset = SIGNATURE.len() as u64;
        self.mark = Mark { file, offset };
        File::open(&self.dir)?.sync_all()
    }

    pub fn sync(&mut self) -> Result<()> {
        let Some(file) = self.writing.as_mut().filter(|_| !self.unsynced.is_empty()) else {
            return Ok(());
        };
        let written = file
            .write_all(&self.unsynced)
            .and_then(|()| file.sync_data());
        self.unsynced.clear();
        if written.is_err() || self.mark.offset >= FILE_BYTES {
            self.end_file();
        }
        written.map_err(|it| self.unusable(it))
    }

    fn end_file(&mut self) {
        if self.writing.take().is_some() {
            self.ended.push_back(self.mark);
        }
    }

    /// Removes the files that are wholly in the target. The one that is being written goes only if
    /// the queue `is_quiet`, as a new one costs a sync.
    pub fn release(&mut self, committed: Mark, is_quiet: bool) -> Result<()> {
        if is_quiet && committed >= self.mark {
            self.end_file();
        }
        while let Some(end) = self.ended.pop_front_if(|end| *end <= committed) {
            match fs::remove_file(self.path(end.file)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(self.unusable(error));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Removes them all, whatever they hold, and says how many there were.
pub fn remove_recovery_files(dir: &Path, feed_id: &str) -> Result<u64> {
    let mut files = RecoveryFiles::new(dir, feed_id);
    let beyond = Mark {
        file: u64::MAX,
        offset: 0,
    };
    files.find(beyond)?;
    let found = files.ended.len() as u64;
    files.release(beyond, false).map(|()| found)
}

fn damaged(path: &Path, offset: u64) -> Failure {
    refused(format!(
        "The recovery file {} is damaged at byte {offset}, and was kept. Its messages before that \
         are committed. The later ones were never acknowledged, so the broker still has them, \
         unless it has dropped them at a delivery limit or an expiry. Move the file elsewhere, \
         then recover.",
        path.display()
    ))
}
