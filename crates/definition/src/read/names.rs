//! Checks that each name in a template or an expression will have a value when it is needed.

use std::collections::{BTreeMap, HashMap};

use model::TaskKind;

use super::{graph::Graph, reader::Reader, task::Draft};
use crate::{
    language::{FAILURE_FIELDS, INSTANCE_FIELDS, ROOTS, ROW_FIELDS, Reference, Use},
    parameter::ParameterType,
    suggest,
};

pub(super) fn check(reader: &mut Reader<'_>, drafts: &[Draft], graph: &Graph) {
    let mut setters = HashMap::<_, Vec<_>>::new();
    for (position, draft) in drafts.iter().enumerate() {
        for variable in &draft.sets {
            setters.entry(variable.as_str()).or_default().push(position);
        }
    }
    let names = Names {
        parameters: reader.parameters.clone(),
        setters,
        drafts,
        graph,
    };
    for (position, draft) in drafts.iter().enumerate() {
        for mention in &draft.mentions {
            if reader.is_full() {
                return;
            }
            if let Err(message) = names.check(position, &mention.reference) {
                reader.report_within(&mention.node, &mention.reference.written, message);
            }
        }
    }
}

struct Names<'a> {
    parameters: BTreeMap<String, ParameterType>,
    /// The tasks that assign each variable.
    setters: HashMap<&'a str, Vec<usize>>,
    drafts: &'a [Draft],
    graph: &'a Graph,
}

impl Names<'_> {
    fn check(&self, user: usize, reference: &Reference) -> Result<(), String> {
        let root = reference.segment(0).unwrap_or_default();
        match (root, reference.segment(1)) {
            ("failure", _) if !self.drafts[user].on_failure => {
                Err("Only `on_failure` tasks can read `failure`. Move the task there.".to_owned())
            }
            ("variables", Some(_)) => check_text(reference, 1),
            ("params", Some(name)) => self.check_parameter(name, reference),
            ("vars", Some(name)) => self.check_variable(user, name),
            ("tasks", Some(name)) => self.check_task(user, name, reference),
            ("instance", Some("date")) if reference.used == Use::Arithmetic => Err(
                "`instance.date` is text. To calculate, write `instance.date | add_days(-1)` or \
                 `| add_months(1)`; to join text, use `~`."
                    .to_owned(),
            ),
            ("instance", Some(_)) => check_field(reference, 1, INSTANCE_FIELDS),
            ("failure", Some(_)) => check_field(reference, 1, FAILURE_FIELDS),
            _ if ROOTS.contains(&root) => Ok(()),
            _ => Err(self.explain_root(reference)),
        }
    }

    fn explain_root(&self, reference: &Reference) -> String {
        let name = reference.segment(0).unwrap_or_default();
        let advice = if self.parameters.contains_key(name) {
            format!("Did you mean `params.{name}`?")
        } else if self.setters.contains_key(name) {
            format!("Did you mean `vars.{name}`?")
        } else if self.graph.positions.contains_key(name) {
            format!("Did you mean `tasks.{reference}`?")
        } else if name == "null" {
            "Did you mean `none`?".to_owned()
        } else {
            let roots = suggest::instead_of(name, ROOTS.iter().copied());
            format!("{roots} Text needs quotes of its own: \"'{name}'\".")
        };
        format!("`{name}` is not a known name. {advice}")
    }

    fn check_parameter(&self, name: &str, reference: &Reference) -> Result<(), String> {
        match self.parameters.get(name) {
            None => Err(unknown(
                "params",
                name,
                "a parameter",
                self.parameters.keys(),
            )),
            Some(ParameterType::Text) => check_text(reference, 1),
            Some(_) => check_end(reference, 1),
        }
    }

    fn check_variable(&self, user: usize, name: &str) -> Result<(), String> {
        let Some(setters) = self.setters.get(name) else {
            return Err(unknown(
                "vars",
                name,
                "set by any assignment",
                self.setters.keys(),
            ));
        };
        if setters.iter().any(|setter| self.can_see(user, *setter)) {
            return Ok(());
        }
        let setter = self.drafts[setters[0]].name();
        Err(format!(
            "`vars.{name}` is not set yet at this point. Use it after `{setter}` has set it."
        ))
    }

    fn check_task(&self, user: usize, name: &str, reference: &Reference) -> Result<(), String> {
        let positions = &self.graph.positions;
        let Some(&other) = positions.get(name) else {
            return Err(unknown("tasks", name, "a task", positions.keys()));
        };
        if !self.can_see(user, other) {
            return Err(format!(
                "`{name}` may not have run by this point. Use its values in a task that follows \
                 it, by order or with `after`."
            ));
        }
        let fields = match self.drafts[other].kind {
            Some(TaskKind::Assignment | TaskKind::Notification | TaskKind::Terminate) => {
                vec!["state"]
            }
            Some(TaskKind::Mapping) => [&["state"], ROW_FIELDS].concat(),
            Some(TaskKind::Sql) => vec!["state", "outputs", "rows"],
            Some(_) => vec!["state", "outputs"],
            None => return Ok(()),
        };
        match (reference.segment(2), reference.segment(3)) {
            (Some("outputs"), Some(_)) if fields.contains(&"outputs") => {
                match self.drafts[other].outputs() {
                    Some(outputs) => check_field(reference, 3, outputs),
                    None => check_text(reference, 3),
                }
            }
            _ => check_field(reference, 2, &fields),
        }
    }

    /// A handler may look at any ordinary task, whether it ran or not.
    fn can_see(&self, user: usize, other: usize) -> bool {
        (self.drafts[user].on_failure && !self.drafts[other].on_failure)
            || self.graph.follows(user, other)
    }
}

fn check_field(reference: &Reference, index: usize, fields: &[&str]) -> Result<(), String> {
    match reference.segment(index) {
        Some(field) if !fields.contains(&field) => {
            let owner = reference.path[..index].join(".");
            let advice = suggest::instead_of(field, fields.iter().copied());
            Err(format!("`{owner}` has no `{field}`. {advice}"))
        }
        _ => check_end(reference, index),
    }
}

/// The segment at `last` is text or a number, so nothing can follow it.
fn check_end(reference: &Reference, last: usize) -> Result<(), String> {
    match reference.segment(last + 1) {
        Some(field) => {
            let owner = reference.path[..=last].join(".");
            let advice = format!("For a part of it, write a slice such as `{owner}[:4]`.");
            Err(format!(
                "`{owner}` is a single value, and has no `{field}`. {advice}"
            ))
        }
        None => Ok(()),
    }
}

fn unknown<'a, K: AsRef<str> + 'a>(
    root: &str,
    name: &str,
    noun: &str,
    known: impl Iterator<Item = &'a K>,
) -> String {
    let known: Vec<_> = known.map(AsRef::as_ref).collect();
    let hyphenated = known.iter().filter(|k| k.starts_with(&format!("{name}-")));
    let advice = match hyphenated.min() {
        Some(whole) => format!("A name with a hyphen is written `{root}['{whole}']`."),
        None => suggest::instead_of(name, known),
    };
    format!("`{name}` is not {noun}. {advice}")
}

/// The segment at `last` can be text, which minijinja would repeat or join: `"4" * 2` is `"44"`.
fn check_text(reference: &Reference, last: usize) -> Result<(), String> {
    if reference.used != Use::Arithmetic {
        return check_end(reference, last);
    }
    Err(format!(
        "`{reference}` can be text. To calculate, write `{reference} | int` or `| float`; to join \
         text, use `~`."
    ))
}
