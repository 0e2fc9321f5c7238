//! Why an evaluation failed, in words for the workflow's author.

use minijinja::{Error, ErrorKind};

use super::{Reference, Scope, Use, compiled::Compiled};

const MAX_SHOWN_CHARS: usize = 80;

/// Says which template or expression failed, why, and what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Cannot evaluate `{shown}`: {cause}")]
pub struct EvalError {
    shown: String,
    cause: String,
    /// It reads a variable of the domain, so setting that may mend it.
    pub reads_variables: bool,
}

impl<P> Compiled<P> {
    pub fn explain(&self, error: &Error, scope: &Scope) -> EvalError {
        let cause = match error.kind() {
            ErrorKind::UndefinedError => self.explain_undefined(scope),
            ErrorKind::OutOfFuel => "it takes too many steps, or gives more than 1 MiB. Move this \
                work to a command."
                .to_owned(),
            _ if detail(error).contains("unsupported types") => format!(
                "{}. Turn text or null into a number with `| int` or `| float`, and join text \
                 with `~`.",
                detail(error)
            ),
            _ => format!("{}.", detail(error)),
        };
        self.fault(cause)
    }

    pub fn fault(&self, cause: String) -> EvalError {
        let source = self.source.trim();
        let mut shown: String = source.chars().take(MAX_SHOWN_CHARS).collect();
        if shown.len() < source.len() {
            shown += "...";
        }
        EvalError {
            shown: shown.replace('\n', " "),
            cause,
            reads_variables: self.reads_variables(),
        }
    }

    pub fn reads_variables(&self) -> bool {
        self.reads("variables")
    }

    pub fn reads(&self, root: &str) -> bool {
        self.references.iter().any(|it| it.segment(0) == Some(root))
    }

    fn explain_undefined(&self, scope: &Scope) -> String {
        let is_missing = |r: &&Reference| r.used != Use::Optional && !scope.has(&r.path);
        let Some(missing) = self.references.iter().find(is_missing) else {
            return "a value in it is undefined. Give each `if` an `else`, or add `| default(...)`."
                .to_owned();
        };
        let advice = match missing.path.as_slice() {
            [root, name, ..] if root == "variables" => {
                return format!(
                    "the variable `{name}` is not set. Set it with `reprise variable set {name}`, \
                     or under Manage → Connections."
                );
            }
            [_, task, field, key, ..] if field == "outputs" && scope.is_sql_task(task) => {
                format!("Have the task's query return a column `{key}`")
            }
            [_, _, field, key, ..] if field == "outputs" => {
                format!("Have the command write a line `{key}=VALUE` to $REPRISE_OUTPUT")
            }
            _ => "Check the name".to_owned(),
        };
        format!("`{missing}` is undefined. {advice}, or add `| default(...)`.")
    }
}

pub(super) fn detail(error: &Error) -> String {
    let detail = error.detail();
    detail.map_or_else(|| error.kind().to_string(), str::to_owned)
}
