//! The domain's secrets in memory, for the tasks that ask for them and for masking.

use std::collections::HashMap;

use guardian::Mask;
use machine::Attempt;
use model::{InstanceView, Secret};

use crate::Version;

pub(crate) enum SecretName<'a> {
    /// One that a person set, for `env`.
    Named(&'a str),
    /// The former value of a named one. Stored outputs may hold it, so it is still masked.
    Retired(i64),
    Smtp,
    WebhookUrl,
    WebhookSecret,
    /// The password that deploy took out of a `url`.
    Login {
        origin: store::Origin,
        workflow: &'a str,
        login: &'a str,
    },
}

impl<'a> SecretName<'a> {
    pub(crate) fn login(version: &'a Version, login: &'a str) -> Self {
        Self::Login {
            origin: version.stored.origin,
            workflow: &version.workflow.name,
            login,
        }
    }

    pub(crate) fn key(&self) -> String {
        match self {
            Self::Named(name) => format!("named/{name}"),
            Self::Retired(id) => format!("retired/{id}"),
            Self::Smtp => "smtp".into(),
            Self::WebhookUrl => "webhook/url".into(),
            Self::WebhookSecret => "webhook/secret".into(),
            Self::Login {
                origin,
                workflow,
                login,
            } => format!("{}/{workflow}/{login}", origin.as_str()),
        }
    }
}

pub(crate) struct Secrets {
    by_key: HashMap<String, Secret>,
    /// Every value, those of connections and the store's own password included.
    pub values: Vec<String>,
    mask: Mask,
}

impl Secrets {
    /// `others` are masked too, though they are kept elsewhere.
    pub fn new(by_key: HashMap<String, Secret>, others: &[&Secret]) -> Self {
        let mut values = Vec::new();
        for secret in by_key
            .values()
            .chain(others.iter().copied())
            .map(Secret::expose)
        {
            // Inside a list or a map, a variable's text is stored and shown as JSON.
            let quoted = definition::Value::from(secret).to_string();
            values.extend([secret.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        }
        values.dedup();
        Self {
            by_key,
            mask: Mask::new(&values),
            values,
        }
    }

    /// Empty text counts as not set.
    pub fn get(&self, name: &SecretName) -> Option<&Secret> {
        self.by_key
            .get(&name.key())
            .filter(|secret| !secret.expose().is_empty())
    }

    /// Of those that a person set, sorted.
    pub fn names(&self) -> Vec<String> {
        let prefix = SecretName::Named("").key();
        let named = self
            .by_key
            .keys()
            .filter_map(|key| key.strip_prefix(&prefix));
        let mut names: Vec<_> = named.map(str::to_owned).collect();
        names.sort();
        names
    }

    pub fn hide(&self, text: &mut String) {
        if !self.values.is_empty() {
            *text = self.mask.apply(text);
        }
    }

    /// Outputs must reach later tasks whole, so they are masked only where they are shown.
    pub fn hide_in_view(&self, view: &mut InstanceView) {
        let in_attempts = view.attempts.iter_mut().flat_map(|it| {
            let outputs = it.outputs.values_mut();
            let asked = it.approval.iter_mut().flat_map(|it| {
                let note = it.decision.iter_mut().flat_map(|it| &mut it.note);
                note.chain(&mut it.approvers).chain([&mut it.message])
            });
            outputs
                .chain(asked)
                .chain(&mut it.error)
                .chain(&mut it.reason)
        });
        let in_receipts = view.receipts.iter_mut().flat_map(|receipt| {
            let covered = receipt.attempts.iter_mut().flat_map(|it| &mut it.covered);
            let places = covered.flat_map(|it| [&mut it.first, &mut it.last]);
            places.chain([&mut receipt.source, &mut receipt.target])
        });
        let texts = in_attempts
            .chain(in_receipts)
            .chain(view.params.values_mut())
            .chain(view.skips.iter_mut().map(|it| &mut it.note))
            .chain(&mut view.reason)
            .chain(&mut view.cause);
        texts.for_each(|text| self.hide(text));
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.values.is_empty() && self.mask.apply(text) != text
    }

    pub fn are_in(&self, attempt: &Attempt) -> bool {
        let holds = |text: &str| self.is_in(text);
        !self.values.is_empty()
            && (attempt.error.as_deref().is_some_and(holds)
                || attempt
                    .load
                    .iter()
                    .flat_map(serde_json::to_string)
                    .any(|it| holds(&it))
                || attempt
                    .sql
                    .iter()
                    .flat_map(serde_json::to_string)
                    .chain(attempt.wait.iter().flat_map(serde_json::to_string))
                    .chain(attempt.moving.iter().flat_map(serde_json::to_string))
                    .any(|it| holds(&it))
                || attempt.outputs.values().any(|value| {
                    value
                        .as_str()
                        .map_or_else(|| holds(&value.to_string()), holds)
                }))
    }
}
