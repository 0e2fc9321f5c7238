//! A queue as a source, whose messages are removed as they are committed.

use std::time::{Duration, Instant};

use model::{DEFAULT_QUEUE_COMMIT_ROWS, QueueOptions, QueueStatus, RecoveryStrategy};
use tokio::sync::watch;

use super::broker::Connect;
use super::ending::Ending;
use super::identity::id_of;
use super::intake::Intake;
use super::kept::KeptMessages;
use super::keys::{Key, Keys, to_text};
use super::members::Standing;
use super::message::Message;
use super::recovery_files::{Mark, RecoveryFiles};
use super::rows::{Filled, MessageRows};
use crate::batch::{Batch, BatchEnd};
use crate::fault::{Result, refused};
use crate::field::Field;
use crate::halt::Halt;
use crate::reject::Refusal;
use crate::request::{Site, Stop};
use crate::source::{Destination, Opener, Position, Source};
use crate::stream::{Cut, Entry, Stream};

/// How long one call waits for a first message, and so how soon a stop or an end is noticed.
const IDLE_WAIT: Duration = Duration::from_millis(100);
/// A commit that is not full goes after a pause this long, and at this age at the latest.
const LULL: Duration = Duration::from_millis(50);
const MAX_COMMIT_AGE: Duration = Duration::from_millis(500);
const IN_DOUBT: &str = "it has no id and was delivered before, and a message with the same body is \
    in the target. It may be that one, or its twin. Accept it if it is a twin, and otherwise discard it.";

enum Verdict {
    New(Key),
    Duplicate,
    InDoubt,
}

/// Messages that were taken in together. They go into one batch, unless they need different fields.
#[derive(Default)]
struct Group {
    messages: Vec<Message>,
    verdicts: Vec<Verdict>,
    /// The end of each in the recovery files, if they are in any.
    marks: Vec<Mark>,
    is_replayed: bool,
    /// The fields were laid out for it, so none of its keys is new.
    is_laid_out: bool,
}

/// The transaction that is being filled.
#[derive(Default)]
struct Open {
    began: Option<Instant>,
    messages: usize,
    keys: Vec<Key>,
    duplicates: u64,
    recovered: u64,
    in_doubt: u64,
}

pub struct QueueSource {
    rows: MessageRows,
    filled: Filled,
    message_key: Option<String>,
    has_noted_missing_key: bool,
    commit_rows: usize,
    intake: Intake,
    ending: Ending,
    keys: Keys,
    group: Group,
    open: Open,
    /// The stretch began with no message, so it may have no columns, and must get no row.
    is_blank: bool,
    /// The end of the last group that went into a batch.
    mark: Mark,
    /// The target's last, or that of the last cut.
    entry: Entry,
    earlier_reading_seconds: u64,
    began: Option<Instant>,
    status: watch::Sender<QueueStatus>,
    halt: Halt,
    stop: watch::Receiver<Stop>,
}

impl QueueSource {
    pub fn new(
        site: &Site,
        rows: MessageRows,
        options: &QueueOptions,
        connect: Connect,
        halt: Halt,
        stop: watch::Receiver<Stop>,
    ) -> Self {
        let (rules, feed_id) = (
            &site.mapping.rules,
            super::feed_id(site).unwrap_or_default(),
        );
        let files = RecoveryFiles::new(&site.recovery_dir, &feed_id);
        let keeps_files = rules.recovery_strategy == RecoveryStrategy::Resume;
        Self {
            is_blank: false,
            rows,
            filled: Filled::default(),
            message_key: options.message_key.clone(),
            has_noted_missing_key: false,
            commit_rows: rules
                .commit_rows
                .unwrap_or(DEFAULT_QUEUE_COMMIT_ROWS)
                .max(1) as usize,
            intake: Intake::new(files, keeps_files, connect, halt.clone()),
            ending: Ending::new(options),
            keys: Keys::default(),
            group: Group::default(),
            open: Open::default(),
            mark: Mark::default(),
            entry: Entry::default(),
            earlier_reading_seconds: 0,
            began: None,
            status: watch::Sender::default(),
            halt,
            stop,
        }
    }

    fn reading_seconds(&self) -> u64 {
        self.earlier_reading_seconds + self.began.map_or(0, |it| it.elapsed().as_secs())
    }

    /// Takes the next group in, or says why the batch must end without one.
    fn take_in(&mut self) -> Result<Option<BatchEnd>> {
        let room = self.commit_rows - self.open.messages;
        while self.group.messages.is_empty() {
            self.halt.check()?;
            if *self.stop.borrow() != Stop::No {
                return Ok(Some(BatchEnd::OfStretch));
            }
            self.group.is_replayed = self.intake.files.has_unread();
            let is_open = self.open.began.is_some();
            if self.group.is_replayed {
                self.intake.files.replay(room, &mut self.group.messages)?;
            } else if self.ending.is_met() {
                return Ok(Some(BatchEnd::OfSource));
            } else if self.intake.has_replayed_since_cut() {
                return Ok(Some(BatchEnd::OfCommit));
            } else {
                let wanted = self
                    .ending
                    .wanted(room, if is_open { LULL } else { IDLE_WAIT });
                let received = self.intake.receive(wanted, &mut self.group.messages);
                self.publish_status();
                received?;
                if !self.intake.is_full() {
                    self.ending.after_receiving(self.group.messages.len());
                }
                if is_open && self.group.messages.is_empty() {
                    return Ok(Some(BatchEnd::OfCommit));
                }
            }
        }
        self.judge();
        Ok(None)
    }

    fn judge(&mut self) {
        let seconds = self.reading_seconds();
        for message in &self.group.messages {
            let chosen = id_of(message, self.message_key.as_deref());
            if let (None, Some(name)) = (&chosen, &self.message_key)
                && !std::mem::replace(&mut self.has_noted_missing_key, true)
            {
                self.intake.files.notes.push(format!(
                    "A message has no {name}, which is the message_key. Such messages are known by \
                     their ids, and may be left in doubt if they have none."
                ));
            }
            let id = chosen.or_else(|| id_of(message, None));
            let key = Key::of(id.as_deref(), &message.body);
            self.group.verdicts.push(match self.keys.contains(key) {
                true if id.is_some() => Verdict::Duplicate,
                true if message.may_be_redelivered => Verdict::InDoubt,
                _ => Verdict::New(key),
            });
            self.keys.insert(key, seconds);
        }
        self.group.marks = std::mem::take(&mut self.intake.files.marks);
        let count = self.group.messages.len() as u64;
        self.status.send_modify(|status| status.received += count);
        self.publish_status();
    }

    fn publish_status(&self) {
        let file = self
            .intake
            .files
            .newest()
            .map(|path| path.display().to_string());
        self.status
            .send_if_modified(|it| std::mem::replace(&mut it.recovery_file, file.clone()) != file);
    }

    /// Each message of the group that is no duplicate, with its number in this instance.
    fn numbered(group: &Group, taken: u64) -> impl Iterator<Item = (u64, &Message, &Verdict)> {
        let all = group.messages.iter().zip(&group.verdicts);
        let kept = all.filter(|(_, verdict)| !matches!(verdict, Verdict::Duplicate));
        kept.zip(taken + 1..)
            .map(|((message, verdict), number)| (number, message, verdict))
    }

    /// Moves messages from the group to the batch, as far as they have the stretch's fields.
    fn fill(&mut self) {
        let (group, open) = (&mut self.group, &mut self.open);
        let mut standing = if group.is_laid_out {
            Standing::Final
        } else {
            Standing::New
        };
        let mut given = 0;
        for (message, verdict) in group.messages.iter().zip(&group.verdicts) {
            let numbered = (self.ending.taken + 1, message);
            let refusal = matches!(verdict, Verdict::InDoubt).then(|| Refusal::in_doubt(IN_DOUBT));
            match verdict {
                Verdict::Duplicate => open.duplicates += 1,
                _ if self
                    .rows
                    .push(&mut self.filled, numbered, refusal, standing)
                    .is_err() =>
                {
                    break;
                }
                Verdict::InDoubt => open.in_doubt += 1,
                Verdict::New(key) => {
                    open.keys.push(*key);
                    open.recovered += u64::from(group.is_replayed);
                    self.ending.taken += 1;
                    if standing == Standing::Final {
                        standing = Standing::Seen;
                    }
                }
            }
            given += 1;
        }
        open.began.get_or_insert_with(Instant::now);
        open.messages += given;
        group.messages.drain(..given);
        group.verdicts.drain(..given);
        let mut passed = group.marks.drain(..given.min(group.marks.len()));
        self.mark = passed.next_back().unwrap_or(self.mark);
        group.is_laid_out = false;
    }

    fn next_batch(&mut self) -> Result<BatchEnd> {
        self.filled.clear();
        let end = if self.group.messages.is_empty() {
            self.take_in()?
        } else {
            None
        };
        if end.is_none() && !self.is_blank {
            self.fill();
        }
        if !self.group.messages.is_empty() {
            return Ok(BatchEnd::OfStretch);
        }
        self.mark = self.intake.files.mark;
        let is_due = self.open.messages >= self.commit_rows
            || self.open.began.is_some_and(|it| it.elapsed() >= MAX_COMMIT_AGE)
            || self.ending.has_all_messages()
            || self.intake.is_full()
            // So that what comes before a damaged record is committed.
            || self.intake.files.has_unread();
        Ok(end.unwrap_or(if is_due {
            BatchEnd::OfCommit
        } else {
            BatchEnd::WithinPart
        }))
    }
}

impl Source for QueueSource {
    fn name(&self) -> &str {
        &self.rows.part.name
    }

    fn fields(&self) -> &[Field] {
        &self.rows.fields
    }

    fn passed_fields(&self) -> usize {
        self.rows.passed_fields()
    }

    fn stream(&mut self) -> Option<&mut dyn Stream> {
        Some(self)
    }

    fn fit(&mut self, destination: Destination) -> Result<()> {
        self.rows.fit(destination);
        Ok(())
    }

    /// Only the messages at hand can be read twice.
    fn opener(&self) -> Opener {
        let sample = Self::numbered(&self.group, self.ending.taken).map(|it| (it.0, it.1.clone()));
        KeptMessages::of(self.rows.clone(), sample.collect()).opener()
    }

    fn resume(&mut self, position: &Position) -> Result<()> {
        self.ending.resume(&position.token)
    }

    fn read(&mut self, _: usize) -> Result<Batch<'_>> {
        let end = self.next_batch()?;
        Ok(self.filled.batch(&self.rows, end))
    }

    fn position(&self) -> Position {
        Position {
            token: self.ending.token(),
            ..Position::default()
        }
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.intake.files.notes)
    }
}

impl Stream for QueueSource {
    fn remember(&mut self, entries: &[Entry]) -> Result<()> {
        for entry in entries {
            let mark = Mark::from_text(&entry.mark);
            let mark = mark.filter(|_| self.keys.insert_text(&entry.keys, entry.reading_seconds));
            self.mark = mark.ok_or_else(|| {
                refused(
                    "A row of reprise_message_keys is not as this release of Reprise writes it.",
                )
            })?;
        }
        self.entry = entries.last().unwrap_or(&self.entry).clone();
        Ok(())
    }

    fn begin_stretch(&mut self) -> Result<bool> {
        if self.began.is_none() {
            (self.began, self.earlier_reading_seconds) =
                (Some(Instant::now()), self.entry.reading_seconds);
            self.status
                .send_modify(|status| status.checkpoint = self.entry.number);
            self.intake.find_files(self.mark)?;
        }
        if self.group.messages.is_empty() {
            self.take_in()?;
        }
        self.rows
            .widen(Self::numbered(&self.group, 0).map(|it| it.1));
        self.is_blank = self.group.messages.is_empty();
        self.group.is_laid_out = !self.is_blank;
        Ok(!self.is_blank)
    }

    fn expect_fields(&mut self, names: &[String]) {
        self.rows.expect(names);
    }

    fn follow_first(&mut self, matters: &dyn Fn(&str) -> bool) {
        let mut all = self.group.messages.iter().zip(&self.group.verdicts);
        let first = all.find(|(_, verdict)| matches!(verdict, Verdict::New(_)));
        self.rows.follow(first.map(|it| it.0), matters);
    }

    fn cut(&mut self) -> Result<Cut> {
        let acknowledge = self.intake.cut(self.mark, self.group.messages.is_empty())?;
        let open = std::mem::take(&mut self.open);
        self.entry = Entry {
            number: self.entry.number + 1,
            reading_seconds: self.reading_seconds(),
            mark: self.mark.to_text(),
            keys: to_text(&open.keys),
        };
        let (status, number) = (self.status.clone(), self.entry.number);
        Ok(Cut {
            entry: self.entry.clone(),
            duplicates: open.duplicates,
            acknowledge: Box::new(move || {
                acknowledge();
                status.send_modify(|status| {
                    status.recovered += open.recovered;
                    status.in_doubt += open.in_doubt;
                    status.checkpoint = number;
                });
            }),
        })
    }

    fn is_drained(&self) -> bool {
        self.group.messages.is_empty()
    }

    fn status(&self) -> watch::Receiver<QueueStatus> {
        self.status.subscribe()
    }

    fn close(&mut self) -> Result<()> {
        let closed = self.intake.close();
        self.publish_status();
        closed
    }
}
