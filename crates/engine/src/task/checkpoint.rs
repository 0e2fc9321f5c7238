//! One attempt's claim on a mapping's checkpoint.

use std::time::Duration;

use connectors::{Fenced, Load};
use machine::{Count, Pass};
use model::{AttemptRows, DatabaseName, Failure, FailureClass, RecoveryStrategy, counted};

use crate::{Engine, driver::Driver};

/// A recovery would ask the target again, so nothing need wait long for its answer.
pub(super) const FENCE_TIMEOUT: Duration = Duration::from_secs(3);
/// Nothing asks again after a skip or an abort.
pub(super) const LAST_CHANCE: Duration = Duration::from_secs(30);

pub(crate) struct Checkpoint {
    pub(super) load: Load,
    position: usize,
    /// What the store knows this attempt and earlier ones to have committed under the checkpoint.
    known: Vec<AttemptRows>,
    source_move: Option<Move>,
    target_move: Option<Move>,
}

/// A connection that has been pointed elsewhere since an attempt may have committed through it.
struct Move {
    connection: String,
    from: String,
    to: String,
}

impl Move {
    fn of(engine: &Engine, pass: &Pass<'_>, database: Option<&DatabaseName>) -> Option<Self> {
        let DatabaseName::Connection(name) = database? else {
            return None;
        };
        let to = engine.address_of(name)?;
        let loads = pass.attempts().filter(|(_, it)| it.may_have_committed());
        let mut addresses = loads.filter_map(|(_, load)| load.addresses.get(name));
        Some(Self {
            from: addresses.find(|address| **address != to)?.clone(),
            connection: name.clone(),
            to,
        })
    }
}

impl Checkpoint {
    pub fn of(driver: &Driver, position: usize) -> Result<Self, Failure> {
        let (engine, instance) = (&driver.engine, &driver.instance);
        let pass = instance.pass_at(position);
        let attempt = instance.attempts[position].number;
        let known = pass.rows_by_attempt();
        let earlier = known.iter().filter(|it| it.attempt < attempt);
        Ok(Self {
            load: Load {
                site: engine.site_of(instance, &driver.version, &pass)?,
                epoch: driver.epoch(),
                attempt,
                earlier: earlier.cloned().collect(),
            },
            position,
            known,
            // A queue's messages are known by their keys, wherever its broker is.
            source_move: Move::of(engine, &pass, pass.mapping().source.database())
                .filter(|_| !pass.mapping().source.is_consumed()),
            target_move: Move::of(engine, &pass, pass.mapping().target.database()),
        })
    }

    /// Shuts the attempt out, and returns each attempt's true counts if the target answers.
    pub async fn recount(&self) -> Option<Count> {
        let patience = match self.load.site.mapping.rules.recovery_strategy {
            RecoveryStrategy::Skip => LAST_CHANCE,
            _ => FENCE_TIMEOUT,
        };
        let fenced = tokio::time::timeout(patience, connectors::fence(&self.load)).await;
        let Fenced {
            mut attempts,
            is_done,
        } = fenced.ok()?.ok()?;
        if self.target_move.is_some() && attempts.is_empty() {
            // Another database knows nothing of what the first one committed.
            return None;
        }
        // A checkpoint that was put back to an older state must not hide that from the next claim.
        attempts.retain(|found| {
            let mut known = self.known.iter().filter(|it| it.attempt == found.attempt);
            known.all(|it| it.rows.read <= found.rows.read)
        });
        Some(Count {
            attempt: self.position,
            rows: attempts,
            exact: 1..self.load.attempt + 1,
            is_done,
            ..Count::default()
        })
    }

    /// Refuses to finish a part-done load in another database than it began in. A target at a new
    /// address is the same one if it has the checkpoint, as after a failover.
    pub(super) async fn check_moves(&self) -> Result<(), Failure> {
        if self.load.site.mapping.rules.recovery_strategy != RecoveryStrategy::Resume {
            return Ok(());
        }
        if let Some(moved) = &self.source_move {
            return Err(self.refusal(moved, "from", "which may hold other rows"));
        }
        let Some(moved) = &self.target_move else {
            return Ok(());
        };
        let predecessor = Load {
            attempt: self.load.attempt - 1,
            ..self.load.clone()
        };
        let found = connectors::fence(&predecessor).await?.attempts;
        if found.is_empty() || rows_read(&found) < rows_read(&self.known) {
            return Err(self.refusal(moved, "to", "which does not have them"));
        }
        Ok(())
    }

    fn refusal(&self, moved: &Move, direction: &str, trouble: &str) -> Failure {
        let Move {
            connection,
            from,
            to,
        } = moved;
        let committed = match rows_read(&self.known) {
            0 => "may have loaded rows".to_owned(),
            rows => format!("loaded {}", counted(rows, "row")),
        };
        let message = format!(
            "earlier attempts {committed} {direction} {from}, but the connection {connection} now \
             leads to {to}, {trouble}. Point it back and recover, or abort this instance and start \
             a new one"
        );
        Failure::new(FailureClass::Other, message)
    }
}

fn rows_read(attempts: &[AttemptRows]) -> u64 {
    attempts.iter().map(|it| it.rows.read).sum()
}
