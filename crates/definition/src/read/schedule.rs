//! A file's `schedule`. It is checked as one from the API is, and each problem then gets its place.

use std::{collections::HashMap, rc::Rc};

use model::{Missed, Overlap, Problem, ScheduleAlerts, ScheduleSpec};

use super::{
    fields::{Keys, one_or_many},
    reader::Reader,
};
use crate::{Schedule, Workflow, yaml::Node};

const KEYS: Keys = Keys {
    owner: "a schedule",
    known: &[
        "cron", "every", "timezone", "except", "overlap", "missed", "params", "alert",
    ],
};

const ALERT_KEYS: Keys = Keys {
    owner: "a schedule's alert",
    known: &[
        "not_started_after",
        "not_completed_after",
        "running_longer_than",
    ],
};

/// Where each field was written.
pub(super) struct Places<'n> {
    whole: &'n Node,
    fields: HashMap<String, &'n Node>,
}

impl<'n> Places<'n> {
    fn text(&mut self, reader: &mut Reader<'_>, field: String, node: &'n Node) -> Option<String> {
        self.fields.insert(field, node);
        reader.text(node).map(str::to_owned)
    }

    fn report(&self, reader: &mut Reader<'_>, problems: Vec<Problem>) {
        for Problem { field, message, .. } in problems {
            let node = field.and_then(|field| self.fields.get(&field).copied());
            reader.report(node.unwrap_or(self.whole), message);
        }
    }
}

pub(super) fn read<'n>(
    reader: &mut Reader<'_>,
    node: &'n Rc<Node>,
) -> Option<(Schedule, Places<'n>)> {
    if node.scalar().is_some() && !node.is_null() {
        let examples = "`{ cron: \"30 2 * * *\" }` or `{ every: 15m }`";
        return reader.refuse(
            node,
            format!("Expected the keys of a schedule, such as {examples}."),
        );
    }
    let fields = reader.fields(node, &KEYS)?;
    let mut places = Places {
        whole: node,
        fields: HashMap::new(),
    };
    let mut text = |key: &str| places.text(reader, key.into(), fields.get(key)?);
    let mut spec = ScheduleSpec {
        cron: text("cron"),
        every: text("every"),
        timezone: text("timezone"),
        ..ScheduleSpec::default()
    };
    let overlap = reader.choice(&fields, "overlap", Overlap::ALL);
    let missed = reader.choice(&fields, "missed", Missed::ALL);
    (spec.overlap, spec.missed) = (overlap.unwrap_or_default(), missed.unwrap_or_default());
    if let Some(days) = fields.get("except") {
        places.fields.insert("except".into(), days);
        for day in one_or_many(days) {
            let field = format!("except[{}]", spec.except.len());
            spec.except.extend(places.text(reader, field, day));
        }
    }
    if let Some(params) = fields.get("params") {
        let entries = reader.entries(params, "names and values, such as `region: south`");
        for (key, value) in entries.unwrap_or_default() {
            let name = reader.text(key)?;
            let value = places.text(reader, format!("params.{name}"), value)?;
            spec.params.insert(name.to_owned(), value);
        }
    }
    if let Some(alert) = fields.get("alert") {
        let alert = reader.fields(alert, &ALERT_KEYS)?;
        spec.alert = ScheduleAlerts::new(|kind| {
            places.text(reader, kind.field(), alert.get(kind.as_str())?)
        });
    }
    if fields.has_stray_key {
        return None;
    }
    match Schedule::new(spec) {
        Ok(schedule) => Some((schedule, places)),
        Err(problems) => {
            places.report(reader, problems);
            None
        }
    }
}

/// Call after the fingerprint is taken: neither the schedule nor the limit that it implies is part
/// of a workflow's meaning.
pub(super) fn attach(
    reader: &mut Reader<'_>,
    workflow: &mut Workflow,
    (schedule, places): (Schedule, Places<'_>),
) {
    if let Err(mut problems) = workflow.bind(schedule.spec.params.clone()) {
        let is_given = |field: &String| places.fields.contains_key(field);
        for problem in &mut problems {
            if !problem.field.as_ref().is_some_and(is_given) {
                problem.message += " A schedule gives values under `params`.";
            }
        }
        places.report(reader, problems);
    }
    workflow.max_running.get_or_insert(1);
    workflow.schedule = Some(schedule);
}
