//! What can be told of a YAML file that may have errors, or be meant for another program.

use crate::yaml::{Content, Document};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Glance {
    /// It is meant as a workflow, with this name if that can be read.
    Workflow(Option<String>),
    Other,
}

/// Either of the two required keys marks a workflow, so that one slip cannot hide it.
pub fn glance(text: &str) -> Glance {
    let Ok(document) = Document::parse(text) else {
        let name = text.lines().find_map(|line| line.strip_prefix("workflow:"));
        return match name.and_then(|rest| rest.split_whitespace().next()) {
            Some(name) => Glance::Workflow(Some(name.trim_matches(['"', '\'']).to_owned())),
            None => Glance::Other,
        };
    };
    let Content::Map(pairs) = &document.root.content else {
        return Glance::Other;
    };
    let value = |wanted| {
        let pair = pairs.iter().find(|(key, _)| key.scalar() == Some(wanted));
        pair.map(|(_, value)| value)
    };
    let name = value("workflow").and_then(|name| name.scalar());
    let lists_tasks = value("tasks").is_some_and(|it| matches!(it.content, Content::List(_)));
    match name.is_some() || lists_tasks {
        true => Glance::Workflow(name.map(str::to_owned)),
        false => Glance::Other,
    }
}
