//! A recovery that waits for earlier instances. Nothing of the instance changes until its turn, so
//! if that never comes, it is left as it was.

use model::{InstanceId, InstanceState, RecoverRequest, Severity, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Halt, Refusal, step::Step};

/// The instances that go before one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ahead {
    /// It must have ended.
    pub ends: Option<InstanceId>,
    /// It has the same parameters, and must have completed.
    pub completes: Option<InstanceId>,
}

impl Ahead {
    /// The one to name to people.
    pub fn nearest(self) -> Option<InstanceId> {
        self.ends.max(self.completes)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub by: String,
    pub request: RecoverRequest,
    pub ahead: Ahead,
    state: InstanceState,
    ended_at: Option<Timestamp>,
    halt: Option<Halt>,
}

impl Turn {
    pub(crate) fn reason(&self) -> Option<String> {
        let earlier = self.ahead.nearest()?;
        Some(format!(
            "Its recovery waits for the earlier instance {earlier}, so that they run in order."
        ))
    }
}

impl Step<'_> {
    pub(crate) fn await_turn(
        &mut self,
        by: String,
        request: RecoverRequest,
        ahead: Ahead,
    ) -> Result<(), Refusal> {
        let (state, ended_at) = (self.instance.state, self.instance.ended_at);
        if !state.is_stopped() {
            return Err(Refusal(format!("The instance is {state}.")));
        }
        let halt = self.instance.halt.take();
        let turn = Turn {
            by,
            request,
            ahead,
            state,
            ended_at,
            halt,
        };
        let news = format!(
            "Recovery ordered by {}. {}",
            turn.by,
            turn.reason().unwrap_or_default()
        );
        self.set_state(InstanceState::Queued);
        self.instance.turn = Some(Box::new(turn));
        self.record(Severity::Info, None, news);
        Ok(())
    }

    /// The instance is as it was before the order. Unless there is an `obstacle`, its recovery is next.
    pub(crate) fn turn_came(&mut self, obstacle: Option<String>) {
        let Some(turn) = self.instance.turn.take() else {
            return;
        };
        self.instance.state = turn.state;
        self.instance.ended_at = turn.ended_at;
        self.instance.halt = turn.halt;
        self.out.changed = true;
        if let Some(why) = obstacle {
            self.record(
                Severity::Warning,
                None,
                format!("It was not recovered. {why}"),
            );
        }
    }

    /// A cancel or an abort ends the wait.
    pub(crate) fn awaits_turn(&mut self) -> bool {
        if self.instance.halt.is_some()
            && let Some(turn) = self.instance.turn.take()
        {
            self.instance.left_behind = turn.ahead.nearest();
        }
        self.instance.turn.is_some()
    }
}
