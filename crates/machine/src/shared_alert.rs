//! Which alerts have one cause, so that one mail can stand for all of them.

use definition::Workflow;
use model::{DatabaseName, FailureClass, InstanceState};
use serde::{Deserialize, Serialize};

use crate::{
    Attempt, Instance,
    alert::Alert,
    step::Step,
    tasks::Latest,
    trouble::{digest, place, suspects},
};

/// Alerts with the same `key` and `news` say the same thing of different instances.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub key: i64,
    pub news: String,
    /// The key names a node, and the engine knows which of that node's processes it was.
    pub is_death: bool,
}

impl Outage {
    /// The news that ends an outage.
    pub const OVER: &'static str = "recovered";
}

/// What many instances may fail of at once. A parent fails of its child's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedCause {
    what: String,
    /// Finds those instances in the console.
    query: String,
    is_death: bool,
    /// Whoever has recovered instances by hand must hear if that did not help.
    round: u32,
}

impl Step<'_> {
    /// Connections can have their own addresses to alert, and each of those must hear.
    pub(crate) fn outage_key(&self, what: &str, attempt: &Attempt) -> i64 {
        let settings = self.policy().for_class(attempt, attempt.class);
        digest(&[what, &settings.emails_to_alert.join(",")])
    }

    /// With the closing words of its mail.
    pub(crate) fn outage_of(&self, attempt: &Attempt, alert: Alert) -> Option<(Outage, String)> {
        let SharedCause {
            what,
            query,
            is_death,
            round,
        } = cause_of(self.instance, attempt)?;
        let outage = Outage {
            key: self.outage_key(&what, attempt),
            news: match alert {
                Alert::Retrying => format!("retrying {round}"),
                Alert::GaveUp => format!("gave up {round}"),
                Alert::Skipped => "skipped".into(),
                Alert::Recovered => Outage::OVER.into(),
            },
            is_death,
        };
        let closing = format!(
            "\nThis mail also stands for every other instance with the same news from the same \
             outage, for the next hour. Those that are still affected:\n{}/monitor?{query}\n",
            self.context.public_url
        );
        Some((outage, closing))
    }
}

/// What a failed or interrupted instance has stopped of, if others may have too.
pub fn shared_cause(instance: &Instance, workflow: &Workflow) -> Option<SharedCause> {
    let is_of_failure = matches!(
        instance.state,
        InstanceState::Failed | InstanceState::Interrupted
    );
    let culprit = Latest::new(instance, workflow).culprit(instance, workflow);
    cause_of(instance, culprit.filter(|_| is_of_failure)?)
}

/// Only a failure that is known to be shared has one: two commands that exit with the same status
/// may have nothing to do with each other.
fn cause_of(instance: &Instance, attempt: &Attempt) -> Option<SharedCause> {
    let round = instance.recoveries_by_hand;
    if let Some(of_child) = attempt.child().and_then(|it| it.outage.clone()) {
        return Some(SharedCause {
            round: round.max(of_child.round),
            ..of_child
        });
    }
    let class = attempt.class?;
    let by_class = format!("class={class}");
    let (what, query) = match class {
        FailureClass::Other | FailureClass::ReadAudit => return None,
        // This one is a fault in one task's code, and no process has died.
        FailureClass::RuntimeProcess if attempt.state == model::AttemptState::Failed => {
            return None;
        }
        FailureClass::RuntimeProcess => (format!("node {}", attempt.node), by_class),
        FailureClass::RuntimeConnection | FailureClass::TrackingDatabase => {
            (class.to_string(), by_class)
        }
        FailureClass::AgentConnection
        | FailureClass::AgentProcess
        | FailureClass::TargetConnection => {
            match suspects(attempt).into_iter().flatten().next()? {
                name @ DatabaseName::Connection(_) => {
                    (place(name), format!("connection={}", place(name)))
                }
                // The same relative path is another file in another workflow's folder.
                DatabaseName::Url { url, .. } if url.starts_with("sqlite:") => {
                    (format!("{url} of {}", instance.workflow), by_class)
                }
                url => (place(url), by_class),
            }
        }
    };
    Some(SharedCause {
        what,
        query,
        is_death: class == FailureClass::RuntimeProcess,
        round,
    })
}
