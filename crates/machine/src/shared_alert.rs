//! Which alerts have one cause, so that one mail can stand for all of them.

use model::{DatabaseName, FailureClass};
use serde::{Deserialize, Serialize};

use crate::{
    Attempt,
    alert::Alert,
    step::Step,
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

impl Step<'_> {
    /// Connections can have their own addresses to alert, and each of those must hear.
    pub(crate) fn outage_key(&self, what: &str, attempt: &Attempt) -> i64 {
        let settings = self.policy().for_class(attempt, attempt.class);
        digest(&[what, &settings.emails_to_alert.join(",")])
    }

    /// With the closing words of its mail. Only a failure that is known to be shared has an outage:
    /// two commands that exit with the same status may have nothing to do with each other.
    pub(crate) fn outage_of(&self, attempt: &Attempt, alert: Alert) -> Option<(Outage, String)> {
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
                        (format!("{url} of {}", self.instance.workflow), by_class)
                    }
                    url => (place(url), by_class),
                }
            }
        };
        // Whoever has recovered instances by hand must hear if that did not help.
        let round = self.instance.recoveries_by_hand;
        let outage = Outage {
            key: self.outage_key(&what, attempt),
            news: match alert {
                Alert::Retrying => format!("retrying {round}"),
                Alert::GaveUp => format!("gave up {round}"),
                Alert::Skipped => "skipped".into(),
                Alert::Recovered => Outage::OVER.into(),
            },
            is_death: class == FailureClass::RuntimeProcess,
        };
        let closing = format!(
            "\nThis mail also stands for every other instance with the same news from the same \
             outage, for the next hour. Those that are still affected:\n{}/monitor?{query}\n",
            self.context.public_url
        );
        Some((outage, closing))
    }
}
