//! One attempt at a `sql` task.

use std::collections::BTreeMap;

use model::{Failure, FailureClass, Statements, counted};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use super::place;
use super::rules::{check, may_end_transaction, preamble};
use super::runner::{Answer, Fault};
use super::script::{Statement, parse};
use crate::fault::{Result, refused};
use crate::pump::stopped;
use crate::request::{CheckpointKey, Database, Stop};
use crate::sink::{Checkpoint, Claimant, Phase};
use crate::sql::{Books, Dialect, Keeper};
use crate::transaction::CommitPoint;

const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// Written at the start of the transaction, so that only a commit half way leaves it behind.
const PART_DONE: &str = "part done";

#[derive(Debug, Clone)]
pub struct SqlRun {
    pub statements: Statements<Database>,
    pub checkpoint: CheckpointKey,
    /// Each new attempt must have a greater (`epoch`, `attempt`) than all before it.
    pub epoch: u64,
    pub attempt: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SqlDone {
    /// What the last statement returned or changed.
    pub rows: u64,
    /// The first row of the last statement that has a result.
    pub outputs: BTreeMap<String, Value>,
    /// An earlier attempt committed the statements, and this one ran nothing.
    #[serde(skip)]
    pub was_done_before: bool,
}

/// Runs the statements, unless an earlier attempt committed them.
///
/// `None` means that [`Stop::Now`] canceled them. After that or a lost connection, a commit may
/// still have landed, which the next attempt finds.
pub async fn run_sql(run: SqlRun, stop: watch::Receiver<Stop>) -> Result<Option<SqlDone>> {
    let mut task = Task {
        keeper: run.keeper()?,
        dialect: Dialect::of(&run.statements.database)?,
    };
    let done = tokio::select! {
        biased;
        () = stopped(stop, |stop| *stop == Stop::Now) => Ok(None),
        done = task.run(&run.statements) => done.map(Some),
    };
    task.keeper.close().await;
    done
}

/// Ends the sessions that this attempt has under an earlier epoch, and refuses their commit.
pub async fn fence_sql(run: &SqlRun) -> Result<()> {
    let mut keeper = run.keeper()?;
    let fenced = match run.statements.transaction {
        true => keeper.fence().await.map(drop),
        false => keeper.displace().await,
    };
    keeper.close().await;
    fenced
}

impl SqlRun {
    fn keeper(&self) -> Result<Keeper> {
        let claimant = Claimant {
            feed_id: None,
            key: self.checkpoint.clone(),
            epoch: self.epoch,
            attempt: self.attempt,
        };
        Keeper::anywhere(&self.statements.database, claimant)
    }
}

struct Task {
    keeper: Keeper,
    dialect: Dialect,
}

impl Task {
    async fn run(&mut self, statements: &Statements<Database>) -> Result<SqlDone> {
        match statements.transaction {
            true => self.keeper.connect(true).await.map(drop)?,
            false => self.keeper.displace().await?,
        }
        let syntax = self.keeper.books()?.0.runner().syntax().await?;
        let script = parse("run", &statements.run, &statements.with, syntax)?;
        check(&script, self.dialect, statements.transaction)?;
        if !statements.transaction {
            return self.run_one_by_one(&script).await;
        }
        let checkpoint = self.keeper.claim().await?;
        if let Some(done) = earlier_outcome(&checkpoint)? {
            return Ok(done);
        }
        let done = match self.run_together(&script).await {
            Ok(done) => done,
            Err(failure) => return Err(self.roll_back(failure).await),
        };
        let committed = self.keeper.books()?.0.commit().await;
        committed.map(|()| done)
    }

    async fn run_one_by_one(&mut self, script: &[Statement]) -> Result<SqlDone> {
        let runner = self.keeper.books()?.0.runner();
        runner.enter(false).await?;
        let mut done = SqlDone::default();
        for (before, statement) in script.iter().enumerate() {
            let answer = runner.run(statement).await;
            let answer = answer.map_err(|fault| match (failed(statement, fault), before) {
                (failure, 0) => failure,
                (failure, _) => {
                    let before = counted(before as u64, "statement");
                    let sequel = "ran before it, and a recovery starts again from the first";
                    followed(failure, &format!("{before} {sequel}."))
                }
            })?;
            done.take(statement, answer);
        }
        if runner.is_in_transaction().await? {
            return Err(refused(
                "The statements left a transaction open, so it was rolled back. End it with COMMIT.",
            ));
        }
        let bounded = done.bounded();
        bounded.map_err(|failure| followed(failure, "The statements have taken effect."))
    }

    /// Everything but the commit.
    async fn run_together(&mut self, script: &[Statement]) -> Result<SqlDone> {
        let (connection, ledger) = self.keeper.books()?;
        let is_watched = |statement| may_end_transaction(statement, self.dialect);
        let point = CommitPoint::default();
        for statement in preamble(script, self.dialect) {
            let answer = connection.runner().run(statement).await;
            answer.map_err(|fault| failed(statement, fault))?;
        }
        let entered = connection.runner().enter(true).await?;
        if script.iter().any(is_watched) {
            let marked = ledger.close(connection, &point, Phase::Loading, Some(PART_DONE));
            marked.await?;
        }
        let mut done = SqlDone::default();
        for statement in script {
            if is_watched(statement) {
                connection.execute("SAVEPOINT reprise").await?;
            }
            let answer = connection.runner().run(statement).await;
            done.take(statement, answer.map_err(|fault| failed(statement, fault))?);
            if is_watched(statement) {
                let released = connection.execute("RELEASE SAVEPOINT reprise").await;
                released.map_err(|failure| match failure.class {
                    FailureClass::Other => ended_transaction(statement),
                    _ => failure,
                })?;
            }
        }
        let done = done.bounded()?;
        let tables = ledger.tables();
        connection.runner().leave(&entered, &tables).await?;
        let kept = serde_json::to_string(&done).expect("outputs are plain data");
        let closed = ledger.close(connection, &point, Phase::Done, Some(&kept));
        closed.await.map(|()| done)
    }

    /// The failure, with what is known of the statements' effect.
    async fn roll_back(&mut self, failure: Failure) -> Failure {
        if failure.class != FailureClass::Other {
            return failure;
        }
        let effect = async {
            let is_undone = self.keeper.books()?.0.runner().roll_back().await?;
            // The statements may have left this session unfit to read the checkpoint.
            self.keeper.close().await;
            let checkpoint = self.keeper.look().await?.unwrap_or_default();
            Ok::<_, Failure>(match (is_part_done(&checkpoint), is_undone) {
                (true, _) => part_done(&checkpoint),
                (_, true) => "Nothing took effect.".to_owned(),
                (_, false) => "Changes to tables without transactions, such as MyISAM tables, \
                               stay. The rest was rolled back."
                    .to_owned(),
            })
        };
        match effect.await {
            Ok(effect) => followed(failure, &effect),
            Err(_) => failure,
        }
    }
}

impl SqlDone {
    fn take(&mut self, statement: &Statement, answer: Answer) {
        self.rows = answer.rows;
        if answer.first_row.is_some() || statement.has_result() {
            // Of columns with one name, the first is kept.
            self.outputs = answer.first_row.into_iter().flatten().rev().collect();
        }
    }

    fn bounded(self) -> Result<Self> {
        let size =
            |(name, value): (&String, &Value)| name.len() + value.as_str().map_or(8, str::len);
        if self.outputs.iter().map(size).sum::<usize>() > MAX_OUTPUT_BYTES {
            return Err(refused(format!(
                "The first row of the last result is over the {} KiB that outputs may hold. Select \
                 fewer or shorter columns.",
                MAX_OUTPUT_BYTES >> 10
            )));
        }
        Ok(self)
    }
}

fn earlier_outcome(checkpoint: &Checkpoint) -> Result<Option<SqlDone>> {
    if is_part_done(checkpoint) {
        let advice = part_done(checkpoint);
        return Err(refused(format!(
            "An earlier attempt stopped half way. {advice}"
        )));
    }
    if checkpoint.phase != Phase::Done {
        return Ok(None);
    }
    let kept = checkpoint.target_position.as_deref().unwrap_or_default();
    let done: SqlDone = serde_json::from_str(kept).map_err(|_| {
        refused(
            "The task's checkpoint is done, but does not hold its outputs. Start a new instance.",
        )
    })?;
    Ok(Some(SqlDone {
        was_done_before: true,
        ..done
    }))
}

fn is_part_done(checkpoint: &Checkpoint) -> bool {
    checkpoint.target_position.as_deref() == Some(PART_DONE)
}

fn part_done(checkpoint: &Checkpoint) -> String {
    format!(
        "A statement committed by itself, so the work up to that commit has taken effect, and \
         running the task again would repeat it. Set transaction: false if that is safe. To run it \
         again just this once, run this in the database and recover: {}",
        checkpoint.discarding_statement
    )
}

fn ended_transaction(statement: &Statement) -> Failure {
    let place = place(statement, 0);
    refused(format!(
        "{place} ended the task's transaction, so those after it were not run."
    ))
}

fn failed(statement: &Statement, fault: Fault) -> Failure {
    let (place, Failure { class, message }) = (place(statement, fault.lines_down), fault.failure);
    Failure::new(
        class,
        format!("{place} failed: {}.", message.trim_end_matches('.')),
    )
}

fn followed(failure: Failure, sentence: &str) -> Failure {
    Failure::new(failure.class, format!("{} {sentence}", failure.message))
}
