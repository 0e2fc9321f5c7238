//! One thread looks for all the files that tasks wait for.
//!
//! It polls, because a network file system gives no notice of what other machines write. Equal
//! waits share a look, and those that have seen nothing rest until their folder changes.

use std::{
    collections::HashMap,
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{OnceLock, mpsc},
    time::{Duration, Instant},
};

use model::{Failure, FailureClass};
use tokio::sync::oneshot;

use crate::task::{MAX_FILES, too_many_files};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Each kind of work adds some 200 times its cost to the next pause, which bounds the thread's
/// share of a core.
const PAUSE_PER_STAT: Duration = Duration::from_millis(1);
const PAUSE_PER_GLOB: Duration = Duration::from_millis(10);
const PAUSE_PER_NAME: Duration = Duration::from_micros(100);
/// A folder's time can be this coarse, so a second change this soon may leave it as it is.
const COARSEST_TIME: Duration = Duration::from_secs(2);

type Found = Result<Vec<String>, Failure>;
type Reply = oneshot::Sender<Found>;

#[derive(Default)]
pub(crate) struct FileWatch(OnceLock<mpsc::Sender<(Sought, Reply)>>);

#[derive(PartialEq, Eq, Hash)]
struct Sought {
    dir: PathBuf,
    pattern: String,
    stable_for: Duration,
}

impl FileWatch {
    /// Returns the files that match, once there are some and none has changed for `stable_for`.
    pub async fn whole_files(&self, dir: PathBuf, pattern: String, stable_for: Duration) -> Found {
        let requests = self.0.get_or_init(|| {
            let (requests, inbox) = mpsc::channel();
            std::thread::spawn(move || Poller::default().run(&inbox));
            requests
        });
        let (reply, answer) = oneshot::channel();
        let sought = Sought {
            dir,
            pattern,
            stable_for,
        };
        let _ = requests.send((sought, reply));
        answer.await.unwrap_or_else(|_| {
            let message = "the thread that looks for files has crashed. Restart Reprise";
            Err(Failure::new(FailureClass::RuntimeProcess, message))
        })
    }
}

#[derive(PartialEq, Eq)]
struct Stamp([i64; 6]);

impl Stamp {
    /// The time of the last change counts too, as a copy may set the other back.
    fn of(it: &fs::Metadata) -> Self {
        let (inode, bytes) = (it.ino().cast_signed(), it.len().cast_signed());
        Self([
            inode,
            bytes,
            it.mtime(),
            it.mtime_nsec(),
            it.ctime(),
            it.ctime_nsec(),
        ])
    }
}

/// A file whose stamp is `None` is there by name only.
type Sighting = Vec<(String, Option<Stamp>)>;

#[derive(Default)]
struct Active {
    replies: Vec<Reply>,
    seen: Option<(Sighting, Instant)>,
}

#[derive(Default)]
struct Folder {
    seen: Option<(Option<Stamp>, Instant)>,
    /// It was listed well after its last change.
    is_settled: bool,
    /// Each with how the names that it could match start, in lower case.
    waits: HashMap<Sought, (String, Vec<Reply>)>,
}

#[derive(Default)]
struct Poller {
    active: HashMap<Sought, Active>,
    resting: HashMap<PathBuf, Folder>,
    pause: Duration,
}

impl Poller {
    fn run(mut self, inbox: &mpsc::Receiver<(Sought, Reply)>) {
        let (mut next_round, mut swept_at) = (Instant::now(), Instant::now());
        loop {
            let patience = match self.active.is_empty() && self.resting.is_empty() {
                true => Duration::MAX,
                false => next_round.saturating_duration_since(Instant::now()),
            };
            match inbox.recv_timeout(patience) {
                Ok((sought, reply)) => self.take(sought, reply),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            }
            if swept_at.elapsed() >= LONGEST_PAUSE {
                swept_at = Instant::now();
                for folder in self.resting.values_mut() {
                    folder.waits.retain(|_, (_, replies)| is_wanted(replies));
                }
            }
            if next_round <= Instant::now() {
                self.round();
                next_round = Instant::now() + self.pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            }
        }
    }

    fn take(&mut self, sought: Sought, reply: Reply) {
        let mut wait = self.active.remove(&sought).unwrap_or_default();
        wait.replies.push(reply);
        self.look(sought, wait);
    }

    fn round(&mut self) {
        self.pause = Duration::ZERO;
        for (path, folder) in &mut self.resting {
            for (sought, replies) in folder.stirred(path, &mut self.pause) {
                self.active
                    .entry(sought)
                    .or_default()
                    .replies
                    .extend(replies);
            }
        }
        for (sought, mut wait) in std::mem::take(&mut self.active) {
            if is_wanted(&mut wait.replies) {
                self.look(sought, wait);
            }
        }
        self.resting.retain(|_, folder| !folder.waits.is_empty());
    }

    fn look(&mut self, sought: Sought, mut wait: Active) {
        let answer = |replies: Vec<Reply>, found: Found| {
            replies
                .into_iter()
                .for_each(|it| drop(it.send(found.clone())));
        };
        let sighting = match sought.sighting() {
            Ok(sighting) => sighting,
            Err(failure) => return answer(wait.replies, Err(failure)),
        };
        self.pause += PAUSE_PER_STAT * sighting.len().max(1) as u32;
        if connectors::has_wildcards(&sought.pattern) {
            self.pause += PAUSE_PER_GLOB;
        }
        if sighting.is_empty()
            && let Some((folder, start)) = sought.resting_place()
        {
            let waits = &mut self.resting.entry(folder).or_default().waits;
            let (_, replies) = waits.entry(sought).or_insert((start, Vec::new()));
            return replies.extend(wait.replies);
        }
        let unchanged = wait.seen.take().filter(|(before, _)| *before == sighting);
        let since = unchanged.map_or_else(Instant::now, |(_, since)| since);
        let are_there = !sighting.is_empty() && sighting.iter().all(|(_, stamp)| stamp.is_some());
        if are_there && since.elapsed() >= sought.stable_for {
            return answer(
                wait.replies,
                Ok(sighting.into_iter().map(|it| it.0).collect()),
            );
        }
        wait.seen = Some((sighting, since));
        self.active.insert(sought, wait);
    }
}

fn is_wanted(replies: &mut Vec<Reply>) -> bool {
    replies.retain(|reply| !reply.is_closed());
    !replies.is_empty()
}

impl Sought {
    fn sighting(&self) -> Result<Sighting, Failure> {
        let paths = connectors::matching_files(&self.dir, &self.pattern)?;
        if paths.len() > MAX_FILES {
            return Err(too_many_files(&self.pattern));
        }
        let mut sighting = Vec::new();
        for path in paths {
            let full = self.dir.join(&path);
            match full.metadata() {
                Ok(it) if it.is_dir() => {
                    let message =
                        format!("{path} is a folder. Wait for the files in it, as {path}/*");
                    return Err(Failure::new(
                        FailureClass::Other,
                        message.replace("//", "/"),
                    ));
                }
                Ok(it) => sighting.push((path, Some(Stamp::of(&it)))),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    let message = format!("{} cannot be read: {error}", full.display());
                    return Err(Failure::new(FailureClass::ReadAudit, message));
                }
                // Its target can appear with no change to this folder.
                Err(_) if full.is_symlink() => sighting.push((path, None)),
                Err(_) => {}
            }
        }
        Ok(sighting)
    }

    /// The one folder in which a match could appear, and how its name would start.
    fn resting_place(&self) -> Option<(PathBuf, String)> {
        let (folder, name) = self
            .pattern
            .split_at(self.pattern.rfind('/').map_or(0, |it| it + 1));
        // A file system may ignore case, or spell an accent in another way.
        let is_plain = |it: &char| it.is_ascii() && !matches!(it, '*' | '?' | '[');
        let start: String = name.chars().take_while(is_plain).collect();
        (!connectors::has_wildcards(folder) && name != "**")
            .then(|| (self.dir.join(folder), start.to_ascii_lowercase()))
    }
}

impl Folder {
    /// Gives up the waits that could have a match now.
    fn stirred(&mut self, path: &Path, pause: &mut Duration) -> Vec<(Sought, Vec<Reply>)> {
        *pause += PAUSE_PER_STAT;
        let stamp = path.metadata().ok().as_ref().map(Stamp::of);
        let unchanged = self.seen.take().filter(|(before, _)| *before == stamp);
        let was_settled = self.is_settled && unchanged.is_some();
        let since = unchanged.map_or_else(Instant::now, |(_, since)| since);
        (self.seen, self.is_settled) = (Some((stamp, since)), since.elapsed() >= COARSEST_TIME);
        if was_settled {
            return Vec::new();
        }
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().to_ascii_lowercase();
        let names = path
            .read_dir()
            .and_then(|entries| entries.map(|it| it.map(name)).collect());
        let mut names: Option<Vec<String>> = match names {
            Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
            names => names.ok(),
        };
        names.iter_mut().for_each(|names| names.sort_unstable());
        *pause +=
            PAUSE_PER_NAME * (self.waits.len() / 4 + names.as_ref().map_or(0, Vec::len)) as u32;
        // In a folder that cannot be listed, each must look for itself.
        let could_match = |start: &String| {
            names.as_ref().is_none_or(|names| {
                let next = names.get(names.partition_point(|name| name < start));
                next.is_some_and(|name| name.starts_with(start))
            })
        };
        let stirred = self.waits.extract_if(|_, (start, _)| could_match(start));
        stirred
            .map(|(sought, (_, replies))| (sought, replies))
            .collect()
    }
}
