//! One attempt at a load, from the claim to the last commit.

use model::{Failure, Progress, Rows};
use tokio::sync::watch;

use crate::fault::{Result, refused};
use crate::feed::{CommitEvery, Feed};
use crate::file::CsvFile;
use crate::halt::{Halt, HaltOnDrop, blocking};
use crate::matching::{columns_for, has_column};
use crate::pump::pump;
use crate::reconcile::reconcile;
use crate::request::{AttemptRows, CheckpointKey, Ended, Load, Report, Stop, Target};
use crate::sink::{Checkpoint, Claimant, Sink, Table};
use crate::source::{Destination, Source};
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
    let attempt = Attempt {
        load: &load,
        halt: reading.halt(),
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

/// Waits out or ends any commit in flight from this attempt or an older one, and returns what each
/// attempt committed. A load with a greater pair can still go on.
///
/// Once any attempt has claimed the checkpoint, this one and older ones are shut out for good.
/// Before that it writes nothing, so the caller must itself end a load that has yet to claim.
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
    halt: Halt,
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
        let (reopen, encode) = (source.opener(), plan.encode);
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
        let (file, options) = (self.load.file.clone(), self.load.options.clone());
        let halt = self.halt.clone();
        let source = blocking(move || CsvFile::open(&file, &options, halt)).await;
        // A finished load needs no file, and a bad file leaves nothing behind in the target.
        let checkpoint = match &source {
            Ok(_) => sink.claim().await?,
            Err(failure) => sink.fence().await.ok().flatten().ok_or(failure.clone())?,
        };
        let size = source
            .as_ref()
            .map_or(0, |it| it.position().progress.total_bytes);
        if checkpoint.is_done {
            self.report_claim(&checkpoint, checkpoint.attempts.clone(), size);
            return Ok(None);
        }
        let table = sink.table().await?;
        // Reported only now, as a checkpoint that lost rows must not correct the engine's counts.
        let earlier = reconcile(self.load, &checkpoint, table.as_ref())?;
        self.report_claim(&checkpoint, earlier, size);

        let source: Box<dyn Source> = Box::new(source?);
        let (mut source, table, survey) = match table {
            Some(table) => (source, table, None),
            None => self.create(sink, source).await?,
        };
        let position = checkpoint.position.clone();
        let (mut source, table) = blocking(move || {
            source.fit(Destination::Existing(&|field| has_column(&table, field)))?;
            position.map_or(Ok(()), |position| source.resume(&position))?;
            Ok((source, table))
        })
        .await?;
        for note in source.take_notes() {
            self.note(note);
        }
        let columns = columns_for(source.as_ref(), &table, &self.load.target.table)?;
        for column in &columns {
            if let ColumnType::Timestamp { is_zoned: true, .. } = column.kind {
                self.note(format!(
                    "In column {}, a time with no offset is read as UTC.",
                    column.name
                ));
            }
        }
        let mut conversion = Conversion::new(source.as_ref(), columns, &self.load.options);
        if let Some(position) = &checkpoint.position {
            conversion.keep_to(&position.conventions);
        }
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

    fn report_claim(&self, checkpoint: &Checkpoint, earlier: Vec<AttemptRows>, total_bytes: u64) {
        let progress = match &checkpoint.position {
            Some(position) => position.progress,
            None => Progress {
                done_bytes: 0,
                total_bytes,
            },
        };
        (self.report)(Report::Claimed { earlier, progress });
    }

    async fn create(
        &self,
        sink: &mut dyn Sink,
        mut source: Box<dyn Source>,
    ) -> Result<(Box<dyn Source>, Table, Option<Survey>)> {
        let date_format = self.load.options.date_format.clone();
        let (source, survey) = blocking(move || {
            source.fit(Destination::New)?;
            let survey = Survey::of(source.opener()()?, date_format.as_deref())?;
            Ok((source, survey))
        })
        .await?;
        let fields = survey.columns(source.as_ref());
        if let Some(statement) = sink.create(&fields).await? {
            self.note(statement);
        }
        let table = sink.table().await?.ok_or_else(|| {
            let name = &self.load.target.table;
            refused(format!(
                "The table {name} was dropped just after it was created. Try again."
            ))
        })?;
        Ok((source, table, Some(survey)))
    }

    fn note(&self, line: String) {
        (self.report)(Report::Note(line));
    }
}
