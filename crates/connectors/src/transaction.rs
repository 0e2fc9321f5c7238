//! The rows of one commit on their way to a writer, and the rejects among them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use model::{Covered, Rows, counted, grouped};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::fault::{Result, crashed, refused};
use crate::field::Field;
use crate::packet::Packet;
use crate::reject::{Refusal, Reject};
use crate::source::Position;

/// Rejects are stored once they take this much memory.
const MAX_HELD_REJECT_BYTES: usize = 4 << 20;
pub const MAX_LOGGED_REJECTS: usize = 10;

/// What a transaction adds to the checkpoint.
#[derive(Default)]
pub struct CommitPoint {
    pub rows: Rows,
    /// `None` if there are no records.
    pub covered: Option<Covered>,
    pub position: Position,
    /// The source's, on an attempt's first commit.
    pub fields: Option<Arc<[Field]>>,
    pub is_last: bool,
    /// The feed gives nothing after it, though the source has more.
    pub ends_stretch: bool,
    /// Set if the source is a stream.
    pub cut: Option<crate::stream::Cut>,
    /// Those of its rejects that count towards `max_rejects`.
    pub open_rejects: u64,
    pub notes: Vec<String>,
}

impl CommitPoint {
    /// The target refused the commit for a row that it did not name.
    pub fn refused(&self, said: &str) -> model::Failure {
        let Refusal { reason, .. } = Refusal::by_target(None, said);
        match &self.covered {
            Some(Covered { first, last }) if first == last => refused(format!("{first}: {reason}")),
            Some(Covered { first, last }) => refused(format!("From {first} to {last}: {reason}")),
            None => refused(format!("The target refused the commit: {said}")),
        }
    }
}

pub struct RejectLimit {
    max: u64,
    /// Those that are committed.
    open: AtomicU64,
}

impl RejectLimit {
    pub fn new(max: u64, open: u64) -> Arc<Self> {
        let open = open.into();
        Arc::new(Self { max, open })
    }

    /// Fails if so many more are too many. `last` is the last of them, in words.
    pub fn check(&self, rejected: u64, last: &str) -> Result<()> {
        let (max, open) = (self.max, self.open.load(Ordering::Relaxed));
        if rejected == 0 || open + rejected <= max {
            return Ok(());
        }
        if max == 0 {
            return Err(refused(format!(
                "{last} Or set max_rejects to put such rows aside."
            )));
        }
        let inbox = match open {
            0 => String::new(),
            _ => format!(" resend or discard the {} in the inbox,", grouped(open)),
        };
        Err(refused(format!(
            "{last} With it there are more than the {} that max_rejects allows, so the rows since \
             the last commit are still to be loaded. Mend the source if you can,{inbox} or raise \
             max_rejects; then recover.",
            counted(max, "reject")
        )))
    }

    pub fn add_committed(&self, rejects: u64) {
        self.open.fetch_add(rejects, Ordering::Relaxed);
    }
}

pub enum Step {
    Rows(Packet, Vec<Reject>, OwnedSemaphorePermit),
    Commit(CommitPoint, OwnedSemaphorePermit),
    Fail(model::Failure),
}

/// The rows of one commit, which may be more than memory holds.
pub struct Transaction {
    steps: UnboundedReceiver<Step>,
    put_back: VecDeque<Packet>,
    /// The name of the stage that takes the rows, and that of its table.
    stage: Option<(String, String)>,
    point: Option<CommitPoint>,
    limit: Arc<RejectLimit>,
    held: Vec<Reject>,
    held_bytes: usize,
    rejected: u64,
    in_doubt: u64,
    refused_by_target: u64,
    /// In words, for the log and for the failure.
    first_rejects: Vec<String>,
    last_reject: String,
}

impl Transaction {
    pub fn new(steps: UnboundedReceiver<Step>, limit: Arc<RejectLimit>) -> Self {
        Self {
            steps,
            put_back: VecDeque::new(),
            stage: None,
            point: None,
            limit,
            held: Vec::new(),
            held_bytes: 0,
            rejected: 0,
            in_doubt: 0,
            refused_by_target: 0,
            first_rejects: Vec::new(),
            last_reject: String::new(),
        }
    }

    /// A packet is never empty. `None` comes at the end, and also while so many rejects are held
    /// that they must be taken first.
    pub async fn next(&mut self) -> Result<Option<Packet>> {
        while !self.is_finished() && self.held_bytes < MAX_HELD_REJECT_BYTES {
            if let Some(packet) = self.put_back.pop_front() {
                return Ok(Some(packet));
            }
            match self.steps.recv().await.ok_or_else(crashed)? {
                Step::Rows(packet, rejects, _room) => {
                    rejects.into_iter().try_for_each(|it| self.hold(it))?;
                    if !packet.rows.is_empty() {
                        return Ok(Some(packet));
                    }
                }
                Step::Commit(point, _room) => self.point = Some(point),
                Step::Fail(failure) => return Err(failure),
            }
        }
        Ok(None)
    }

    /// Makes `next` give these packets again, before any others.
    pub fn put_back(&mut self, packets: Vec<Packet>) {
        for packet in packets.into_iter().rev() {
            self.put_back.push_front(packet);
        }
    }

    /// Makes refusals speak of the table, where the target speaks of its stage.
    pub fn stage_for(&mut self, table: &str, stage: &str) {
        self.stage = Some((stage.to_owned(), table.to_owned()));
    }

    /// Whether `next` is likely to return at once.
    pub fn is_ready(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn is_finished(&self) -> bool {
        self.point.is_some() && self.put_back.is_empty()
    }

    /// The target did not take the packet's row of this index. It fails past `max_rejects`.
    pub fn refuse(&mut self, packet: &Packet, index: usize, mut refusal: Refusal) -> Result<()> {
        self.refused_by_target += 1;
        if let Some((stage, table)) = &self.stage {
            refusal.reason = refusal.reason.replace(stage, table);
        }
        let source_row = packet.rows[index].source_row;
        self.hold(packet.origins.reject_row(source_row, refusal))
    }

    /// How many more rows may be refused before that fails.
    pub fn rejects_left(&self) -> u64 {
        let open = self.limit.open.load(Ordering::Relaxed);
        self.limit.max.saturating_sub(open + self.rejected)
    }

    /// Whether rejects that were resent or discarded since the claim could make a difference.
    pub fn has_open_rejects(&self) -> bool {
        self.limit.open.load(Ordering::Relaxed) > 0
    }

    /// Only while no other transaction is open.
    pub fn set_open_rejects(&self, open: u64) {
        self.limit.open.store(open, Ordering::Relaxed);
    }

    pub fn take_rejects(&mut self) -> Vec<Reject> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }

    fn hold(&mut self, reject: Reject) -> Result<()> {
        self.held_bytes += reject.size_bytes();
        if reject.refusal.is_in_doubt {
            self.in_doubt += 1;
            self.held.push(reject);
            return Ok(());
        }
        self.rejected += 1;
        self.last_reject = reject.to_string();
        if self.first_rejects.len() < MAX_LOGGED_REJECTS {
            self.first_rejects.push(self.last_reject.clone());
        }
        self.held.push(reject);
        self.check_limit()
    }

    fn check_limit(&self) -> Result<()> {
        self.limit.check(self.rejected, &self.last_reject)
    }

    pub fn first_rejects(&self) -> &[String] {
        &self.first_rejects
    }

    /// For once every earlier transaction is committed, and every row of this one is written.
    pub fn take_commit_point(&mut self) -> Result<CommitPoint> {
        self.check_limit()?;
        let mut point = self.point.take().ok_or_else(crashed)?;
        point.rows.written -= self.refused_by_target;
        point.rows.rejected = self.rejected + self.in_doubt;
        point.open_rejects = self.rejected;
        Ok(point)
    }
}
