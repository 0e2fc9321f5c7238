//! One attempt at a load, from the claim to the last commit.

use std::sync::Arc;

use model::{AttemptRows, Progress};
use tokio::sync::watch;

use crate::fault::Result;
use crate::feed::Reporter;
use crate::halt::{Halt, HaltOnDrop, blocking};
use crate::layout::{Layout, with_layout};
use crate::pump::stopped;
use crate::reconcile::reconcile;
use crate::request::{Ended, Load, Report, Stop};
use crate::sink::{Checkpoint, Phase, Sink, sink_for};
use crate::stretch::{Stretch, Written};

/// Loads the source's rows into the target, from the checkpoint on.
///
/// It never blocks the runtime's threads, and nothing is still writing when it returns. After a
/// failure or [`Stop::Now`], one commit more than was reported may have landed.
pub async fn load(
    load: Load,
    stop: watch::Receiver<Stop>,
    report: impl Fn(Report) + Send + Sync + 'static,
) -> Result<Ended> {
    if crate::changes::capture_id(&load.site).is_some() {
        return Box::pin(crate::changes::capture(&load, stop, Arc::new(report))).await;
    }
    let mut sink = sink_for(&load.site, load.epoch, load.attempt)?;
    let reading = HaltOnDrop::default();
    let attempt = Attempt {
        load: &load,
        halt: reading.halt(),
        stop: &stop,
        report: Arc::new(report),
    };
    let ended = tokio::select! {
        biased;
        () = stopped(stop.clone(), |stop| *stop == Stop::Now) => Ok(Ended::Stopped),
        ended = attempt.run(sink.as_mut()) => ended,
    };
    tokio::join!(reading.raise_and_wait(), sink.close());
    ended
}

pub(crate) struct Attempt<'a> {
    pub load: &'a Load,
    halt: Halt,
    pub stop: &'a watch::Receiver<Stop>,
    pub report: Reporter,
}

/// What is left to do, once the checkpoint is claimed.
enum Left {
    Rows(Box<Stretch>),
    Stream(Box<(Layout, Checkpoint)>),
    Publishing,
    Nothing,
}

impl Attempt<'_> {
    async fn run(&self, sink: &mut dyn Sink) -> Result<Ended> {
        let left = tokio::select! {
            biased;
            () = stopped(self.stop.clone(), |stop| *stop != Stop::No) => return Ok(Ended::Stopped),
            left = self.prepare(sink) => left?,
        };
        let is_staged = match left {
            Left::Nothing => false,
            Left::Publishing => true,
            Left::Stream(ready) => return self.follow(sink, ready.0, ready.1).await,
            Left::Rows(stretch) => match self.write(sink, *stretch).await? {
                Written {
                    ended: Ended::Done,
                    is_staged: true,
                    ..
                } => true,
                Written { ended, .. } => return Ok(ended),
            },
        };
        if is_staged {
            if *self.stop.borrow() != Stop::No {
                return Ok(Ended::Stopped);
            }
            sink.publish().await?;
            (self.report)(Report::Published);
        }
        if let Err(failure) = sink.tidy().await {
            self.note(format!("The staged rows could not be removed. {failure}"));
        }
        Ok(Ended::Done)
    }

    async fn prepare(&self, sink: &mut dyn Sink) -> Result<Left> {
        let claimed = sink.claim_before_source().await?;
        let (site, halt, stop) = (self.load.site.clone(), self.halt.clone(), self.stop.clone());
        let layout =
            blocking(move || Layout::new(crate::source::open(&site, halt, stop)?, &site)).await;
        // A finished load needs no source, and a bad source leaves nothing behind in the target.
        if let (Err(failure), None) = (&layout, &claimed) {
            let seen = sink.look().await.ok().flatten();
            seen.ok_or(failure.clone())?;
        }
        let checkpoint = match claimed {
            Some(checkpoint) => checkpoint,
            None => sink.claim().await?,
        };
        let size = layout.as_ref().map(|it| it.source.position().progress);
        let size = size.unwrap_or_default().total_bytes;
        if checkpoint.phase == Phase::Done {
            self.report_claim(&checkpoint, checkpoint.attempts.clone(), size);
            return Ok(Left::Nothing);
        }
        let table = sink.table(&checkpoint).await?;
        // Reported only now, as a checkpoint that lost rows must not correct the engine's counts.
        let earlier = reconcile(self.load, &checkpoint, sink, table.is_some()).await?;
        self.report_claim(&checkpoint, earlier, size);
        if checkpoint.phase == Phase::Publishing {
            return Ok(Left::Publishing);
        }

        let mut layout = layout?;
        if layout.source.stream().is_some() {
            return Ok(Left::Stream(Box::new((layout, checkpoint))));
        }
        let position = checkpoint.position.clone();
        let recall =
            move |layout: &mut Layout| position.map_or(Ok(()), |it| layout.source.recall(&it));
        let (layout, ()) = with_layout(layout, recall).await?;
        let (layout, table) = self.lay_out(sink, layout, table).await?;
        Ok(Left::Rows(Box::new(Stretch {
            layout: resumed(layout, &checkpoint).await?,
            table: Some(table),
            checkpoint,
        })))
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

    pub fn note(&self, line: String) {
        (self.report)(Report::Note(line));
    }
}

pub(crate) async fn resumed(layout: Layout, checkpoint: &Checkpoint) -> Result<Layout> {
    let position = checkpoint.position.clone();
    let resume = move |layout: &mut Layout| position.map_or(Ok(()), |it| layout.source.resume(&it));
    Ok(with_layout(layout, resume).await?.0)
}
