//! Tells a change of meaning from a change of spelling.

use std::{collections::BTreeMap, fmt, time::Duration};

use model::FileOptions;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Action, EnvValue, Expression, Retry, Template, Value, Workflow};

/// Comments, spacing, key order, quoting, spelled-out defaults and passwords do not alter it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 16]);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Fingerprint {
    fn of(meaning: &Value) -> Self {
        let digest = Sha256::digest(meaning.to_string());
        Self(std::array::from_fn(|index| digest[index]))
    }

    pub(crate) fn of_workflow(workflow: &Workflow) -> Self {
        let tasks = workflow.tasks.iter();
        let tasks = tasks.map(|task| (task.fingerprint.to_string(), &task.after, task.on_failure));
        let types = workflow.parameter_types.values().map(|kind| kind.noun());
        Self::of(&json!([
            workflow.name,
            workflow.recovery,
            workflow.max_running,
            workflow.parameters,
            types.collect::<Vec<_>>(),
            tasks.collect::<Vec<_>>(),
        ]))
    }

    pub(crate) fn of_task(
        name: &str,
        when: Option<&Expression>,
        retry: Retry,
        timeout: Option<Duration>,
        action: &Action,
    ) -> Self {
        Self::of(&json!([
            name,
            when.map(Expression::meaning),
            (retry.attempts > 0).then_some((retry.attempts, retry.interval)),
            timeout,
            action.kind(),
            meaning(action),
        ]))
    }

    pub(crate) fn of_endpoints(templates: [&Template; 3], options: &FileOptions) -> Self {
        Self::of(&json!([templates.map(Template::meaning), options]))
    }
}

fn meaning(action: &Action) -> Value {
    match action {
        Action::Command(command) => {
            let env = command.env.iter().map(|(name, value)| match value {
                EnvValue::Text(template) => (name, json!(template.meaning())),
                EnvValue::Secret(secret) => (name, json!({ "secret": secret })),
            });
            json!([command.script.trim(), env.collect::<BTreeMap<_, _>>()])
        }
        Action::Assignment(entries) => {
            // Order counts only where one entry reads another.
            let mut seen = BTreeMap::new();
            for (name, expression) in entries {
                let reads: Vec<_> = expression
                    .variables()
                    .map(|read| match read {
                        Some(variable) => usize::from(seen.contains_key(variable)),
                        None => seen.len(),
                    })
                    .collect();
                seen.insert(name.as_str(), (expression.meaning(), reads));
            }
            json!(seen)
        }
        Action::Notification(mail) => {
            let mut to: Vec<_> = mail.to.iter().map(Template::meaning).collect();
            to.sort_unstable();
            json!([to, mail.subject.meaning(), mail.body.meaning().trim_end()])
        }
        Action::Mapping(mapping) => json!([mapping.endpoints.to_string(), mapping.commit_rows]),
    }
}
