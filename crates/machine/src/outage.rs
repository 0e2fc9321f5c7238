//! A running task goes on while the store is away, for as long as its counter allows.

use std::time::Duration;

use model::{Failure, FailureClass, Severity, elapsed};

use crate::step::Step;

const CLASS: FailureClass = FailureClass::TrackingDatabase;

impl Step<'_> {
    /// `tries` is all that the session has used, with those of earlier outages.
    pub(crate) fn store_returned(&mut self, position: usize, away: Duration, tries: u32) {
        let attempt = &self.instance.attempts[position];
        let settings = self.policy().for_class(attempt, Some(CLASS));
        let message = format!(
            "The store was away for {}, and the task went on. It has used {tries} of {} attempts ({}).",
            elapsed(away),
            settings.attempts[CLASS],
            CLASS.label()
        );
        let task = attempt.task.clone();
        if tries > 0 {
            if self.instance.session(&task, CLASS).is_none() {
                let key = self.outage_key(CLASS.as_str(), attempt);
                let outage = crate::Outage {
                    key,
                    news: "ran on".into(),
                    is_death: false,
                };
                self.alert_of_news(position, "ran on without the store", &message, Some(outage));
            }
            let now = self.context.now;
            let session = self.open_session(position, CLASS);
            (session.attempts_used, session.ran_well) = (tries, Duration::ZERO);
            session.seen_while_running = Some(now);
        }
        self.record(Severity::Warning, Some(&task), message);
    }

    pub(crate) fn store_lost(&mut self, position: usize, tries: u32) {
        let message =
            "Reprise's store could not be reached for longer than the recovery settings allow";
        let (failure, now) = (Failure::new(CLASS, message), self.context.now);
        self.close_with(position, model::AttemptState::Failed, now, failure);
        self.open_session(position, CLASS).attempts_used = tries;
        self.follow_recovery_mode(position);
    }
}
