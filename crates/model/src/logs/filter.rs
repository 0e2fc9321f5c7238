//! Which events are wanted, in the same words in the console, the API and the command line.

use serde::{Deserialize, Serialize};

use crate::{EventId, EventKind, InstanceId, Severity, Since};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EventFilter {
    pub kind: Option<EventKind>,
    /// This one or worse.
    pub severity: Option<Severity>,
    /// A time, or how long ago, such as `12h`.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub since: Option<Since>,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub until: Option<Since>,
    pub node: Option<String>,
    pub workflow: Option<String>,
    pub instance: Option<InstanceId>,
    /// Words that must all occur, in any letter case, or an instance's id.
    pub text: Option<String>,
    pub user: Option<String>,
    pub command: Option<String>,
    pub subject: Option<String>,
    /// `false` leaves out the starts of workflows.
    pub starts: Option<bool>,
    pub limit: Option<u32>,
    /// Only events before this one.
    pub cursor: Option<EventId>,
    /// Only events after this one.
    pub after: Option<EventId>,
}

impl EventFilter {
    pub const MAX_TEXT_BYTES: usize = 500;

    /// The fields that take any text, by name.
    pub fn texts(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("node", &self.node),
            ("workflow", &self.workflow),
            ("text", &self.text),
            ("user", &self.user),
            ("command", &self.command),
            ("subject", &self.subject),
        ]
        .map(|(name, text)| (name, text.as_deref()))
    }

    /// The fields that are set, as an address has them.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let others = [
            ("kind", self.kind.map(|it| it.to_string())),
            ("severity", self.severity.map(|it| it.to_string())),
            ("since", self.since.clone().map(String::from)),
            ("until", self.until.clone().map(String::from)),
            ("instance", self.instance.map(String::from)),
            ("starts", self.starts.map(|it| it.to_string())),
            ("limit", self.limit.map(|it| it.to_string())),
            ("cursor", self.cursor.map(String::from)),
            ("after", self.after.map(String::from)),
        ];
        let texts = self.texts().map(|(name, it)| (name, it.map(str::to_owned)));
        (others.into_iter().chain(texts))
            .filter_map(|(name, text)| Some((name, text?)))
            .collect()
    }

    pub fn at(&self, cursor: Option<EventId>) -> Self {
        Self {
            cursor,
            ..self.clone()
        }
    }
}
