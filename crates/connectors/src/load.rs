//! One attempt at a load, from the claim to the last commit.

use std::sync::Arc;

use model::{Failure, Progress, Rows, counted};
use tokio::sync::watch;

use crate::fault::{Result, refused};
use crate::feed::{CommitEvery, Feed};
use crate::file::CsvFile;
use crate::halt::{HaltOnDrop, blocking};
use crate::matching::columns_for;
use crate::pump::pump;
use crate::request::{AttemptRows, CheckpointKey, Ended, Load, Report, Stop, Target};
use crate::sink::{Checkpoint, Claimant, Sink, Table};
use crate::source::{Opener, Source};
use crate::sql::sink_for;
use crate::values::{ColumnType, Conversion, Survey};

/// Appends the file's rows to the table, from the checkpoint on.
///
/// It never blocks the runtime's threads, and nothing is still writing when it returns. After a
/// failure or [`Stop::Now`], one commit more than was reported may have landed.
pub async fn load(
    load: Load,
    stop: watch::Receiver<Stop>,
    report: impl Fn(Report) + Send + Sync + 'static,
) -> std::result::Result<Ended, Failure> {
    let mut sink = sink_for(
        &load.target,
        claimant(&load.checkpoint, load.epoch, load.attempt),
    )?;
    let reading = HaltOnDrop::default();
    let (file, options, halt) = (load.file.clone(), load.options.clone(), reading.halt());
    let attempt = Attempt {
        load: &load,
        open: Arc::new(move || Ok(Box::new(CsvFile::open(&file, &options, halt.clone())?))),
        stop: &stop,
        report: &report,
    };
    let ended = tokio::select! {
        biased;
        () = stopped(stop.clone(), |stop| *stop == Stop::Now) => Ok(Ended::Stopped),
        ended = attempt.run(sink.as_mut()) => ended,
    };
    drop(reading);
    sink.close().await;
    ended
}

/// Waits out or ends any commit in flight from this attempt or an older one, shuts them out for
/// good, and returns what each attempt committed. A load with a greater pair can still go on.
pub async fn fence(
    target: &Target,
    checkpoint: &CheckpointKey,
    epoch: u64,
    attempt: u32,
) -> std::result::Result<Vec<AttemptRows>, Failure> {
    let mut sink = sink_for(target, claimant(checkpoint, epoch, attempt))?;
    let fenced = sink.fence().await;
    sink.close().await;
    Ok(fenced?.unwrap_or_default().attempts)
}

fn claimant(key: &CheckpointKey, epoch: u64, attempt: u32) -> Claimant {
    let key = key.clone();
    Claimant {
        key,
        epoch,
        attempt,
    }
}

async fn stopped(mut stop: watch::Receiver<Stop>, is_enough: fn(&Stop) -> bool) {
    if stop.wait_for(is_enough).await.is_err() {
        std::future::pending().await
    }
}

struct Attempt<'a> {
    load: &'a Load,
    open: Opener,
    stop: &'a watch::Receiver<Stop>,
    report: &'a (dyn Fn(Report) + Sync),
}

struct Ready {
    source: Box<dyn Source>,
    conversion: Conversion,
    /// What this attempt's number committed under an earlier epoch.
    committed: Rows,
}

impl Attempt<'_> {
    async fn run(&self, sink: &mut dyn Sink) -> Result<Ended> {
        let ready = tokio::select! {
            biased;
            () = stopped(self.stop.clone(), |stop| *stop != Stop::No) => return Ok(Ended::Stopped),
            ready = self.prepare(sink) => ready?,
        };
        let Some(Ready {
            source,
            conversion,
            committed,
        }) = ready
        else {
            return Ok(Ended::Done);
        };
        let progress = source.position().progress;
        let left_bytes = progress.total_bytes.saturating_sub(progress.done_bytes);
        let plan = sink.plan(conversion.columns(), left_bytes).await?;
        let commit_every = match self.load.commit_rows {
            Some(rows) => CommitEvery::Rows(rows.max(1)),
            None => CommitEvery::Bytes(plan.commit_bytes),
        };
        let (reopen, encode) = (self.open.clone(), plan.encode);
        let transactions = Feed {
            source,
            reopen,
            conversion,
            encode,
            commit_every,
        }
        .start();
        pump(
            transactions,
            plan.writers,
            committed,
            self.stop,
            self.report,
        )
        .await
    }

    /// `None` if the load is already done.
    async fn prepare(&self, sink: &mut dyn Sink) -> Result<Option<Ready>> {
        let open = self.open.clone();
        let source = blocking(move || open()).await;
        // A finished load needs no file, and a bad file leaves nothing behind in the target.
        let checkpoint = match &source {
            Ok(_) => sink.claim().await?,
            Err(failure) => sink.fence().await.ok().flatten().ok_or(failure.clone())?,
        };
        let size = source
            .as_ref()
            .map_or(0, |it| it.position().progress.total_bytes);
        self.report_claim(&checkpoint, size);
        let table = sink.table().await?;
        self.check_rows_are_there(&checkpoint, table.as_ref())?;
        if checkpoint.is_done {
            return Ok(None);
        }
        let mut source = source?;
        if let Some(position) = checkpoint.position {
            source = blocking(move || source.resume(&position).map(|()| source)).await?;
        }
        source
            .take_notes()
            .into_iter()
            .for_each(|note| self.note(note));

        let (table, survey) = match table {
            Some(table) => (table, None),
            None => self.create(sink, source.fields().to_vec()).await?,
        };
        let columns = columns_for(source.as_ref(), &table, &self.load.target.table)?;
        for column in &columns {
            if let ColumnType::Timestamp { is_zoned: true, .. } = column.kind {
                self.note(format!(
                    "In column {}, a time with no offset is read as UTC.",
                    column.name
                ));
            }
        }
        let date_format = self.load.options.date_format.clone();
        let mut conversion = Conversion::new(source.as_ref(), columns, date_format);
        if let Some(survey) = survey {
            conversion.learn(&survey);
        }
        let own = checkpoint
            .attempts
            .iter()
            .filter(|it| it.attempt == self.load.attempt);
        let committed = own.map(|it| it.rows).sum();
        Ok(Some(Ready {
            source,
            conversion,
            committed,
        }))
    }

    fn report_claim(&self, checkpoint: &Checkpoint, total_bytes: u64) {
        let progress = match &checkpoint.position {
            Some(position) => position.progress,
            None => Progress {
                done_bytes: 0,
                total_bytes,
            },
        };
        let earlier = checkpoint.attempts.clone();
        (self.report)(Report::Claimed { earlier, progress });
    }

    fn check_rows_are_there(&self, checkpoint: &Checkpoint, table: Option<&Table>) -> Result<()> {
        let written = checkpoint.attempts.iter().map(|it| it.rows.written).sum();
        let state = match table {
            None if written > 0 => "missing",
            Some(table) if written > 0 && table.is_empty => "empty",
            _ => return Ok(()),
        };
        Err(refused(format!(
            "Earlier attempts committed {} to the table {}, but it is now {state}, so going on \
             would leave them out. Restore the table, or start a new instance.",
            counted(written, "row"),
            self.load.target.table,
        )))
    }

    async fn create(
        &self,
        sink: &mut dyn Sink,
        names: Vec<String>,
    ) -> Result<(Table, Option<Survey>)> {
        let (open, date_format) = (self.open.clone(), self.load.options.date_format.clone());
        let survey = blocking(move || Survey::of(open()?, date_format.as_deref())).await?;
        let fields: Vec<_> = names.into_iter().zip(survey.types()).collect();
        if let Some(statement) = sink.create(&fields).await? {
            self.note(statement);
        }
        let table = sink.table().await?.ok_or_else(|| {
            let name = &self.load.target.table;
            refused(format!(
                "The table {name} was dropped just after it was created. Try again."
            ))
        })?;
        Ok((table, Some(survey)))
    }

    fn note(&self, line: String) {
        (self.report)(Report::Note(line));
    }
}
