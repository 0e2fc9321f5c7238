//! The names of connections, secrets and variables, and the workflows that use them.

use std::sync::Arc;

use engine::Version;
use model::{Error, IfUsed, Result};

use crate::Reprise;

const MAX_NAME_BYTES: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Named {
    Connection,
    Schedule,
    Secret,
    Variable,
}

impl Named {
    fn noun(self) -> &'static str {
        match self {
            Self::Connection => "connection",
            Self::Schedule => "schedule",
            Self::Secret => "secret",
            Self::Variable => "variable",
        }
    }

    /// Allows what a workflow file can name. A bad name is not repeated: it may be a misplaced value.
    pub fn check(self, name: &str) -> Result<()> {
        // A template reads a variable as `variables.NAME`.
        let (signs, allowed) = match self {
            Self::Variable => ("", "letters, digits and _"),
            Self::Connection | Self::Schedule | Self::Secret => {
                ("-.", "letters, digits, dots, - and _")
            }
        };
        let is_basic = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let may_start = |c: char| is_basic(c) && !(signs.is_empty() && c.is_ascii_digit());
        let may_follow = |c: char| is_basic(c) || signs.contains(c);
        if name.len() > MAX_NAME_BYTES
            || !name.starts_with(may_start)
            || !name.chars().all(may_follow)
        {
            let message = format!("Start with a letter, and use up to {MAX_NAME_BYTES} {allowed}.");
            return Err(Error::in_field("name", message));
        }
        Ok(())
    }

    pub fn missing(self, name: &str) -> Error {
        let noun = self.noun();
        Error::not_found(match self.check(name) {
            Ok(()) => format!("There is no {noun} \"{name}\". See `reprise {noun} list`."),
            Err(_) => format!("That is not a {noun}'s name. See `reprise {noun} list`."),
        })
    }

    pub fn allow_delete(self, name: &str, used_by: &[String], if_used: IfUsed) -> Result<()> {
        if used_by.is_empty() || if_used == IfUsed::Delete {
            return Ok(());
        }
        Err(Error::refused(format!(
            "The {} {name} is used by {}, whose tasks would fail without it. To delete it all the \
             same, add --force (in the API, ?force=true).",
            self.noun(),
            used_by.join(", ")
        )))
    }
}

pub(crate) fn workflow_names<'a>(versions: impl Iterator<Item = &'a Arc<Version>>) -> Vec<String> {
    versions.map(|it| it.workflow.name.clone()).collect()
}

impl Reprise {
    /// By name.
    pub(crate) async fn deployed_versions(&self) -> Result<Vec<Arc<Version>>> {
        let mut versions = Vec::new();
        for name in self.engine.deployed_names() {
            versions.extend(self.engine.current_version(&name).await?);
        }
        Ok(versions)
    }
}
