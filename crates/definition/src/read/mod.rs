//! From the YAML tree to a checked workflow.
//!
//! A reader returns `None` only after it has reported a problem, and its caller goes on to the
//! other keys, so that one run finds as many problems as it can.

mod capture;
mod command;
mod database;
mod fields;
mod file_options;
mod graph;
mod listed_files;
mod mapping;
mod names;
mod notification;
mod queue;
mod reader;
mod scalar;
mod schedule;
mod source;
mod sql;
mod steering;
mod stray_tags;
mod target;
mod task;
mod url;

pub(crate) use self::scalar::parse_duration;
pub use self::url::{LOGIN_OPTIONS, split_url};

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::Arc,
};

use model::{Problem, RecoveryMode, grouped};

use self::{fields::Keys, reader::Reader, scalar::NameRule, task::Draft};
use crate::{
    Fingerprint, Workflow,
    parameter::{ParameterType, parameter_variable},
    redact::UrlPassword,
    yaml::{Document, Node},
};

const MAX_TASKS: usize = 10_000;

const KEYS: Keys = Keys {
    owner: "a workflow",
    known: &[
        "workflow",
        "recovery",
        "schedule",
        "max_running",
        "label",
        "timeout",
        "parameters",
        "files",
        "tasks",
        "on_failure",
    ],
};

pub(crate) fn workflow(
    document: &Document<'_>,
) -> Result<(Workflow, Vec<UrlPassword>), Vec<Problem>> {
    let mut reader = Reader::new(document.text);
    let workflow = read(&mut reader, &document.root);
    reader.finish(workflow)
}

fn read(reader: &mut Reader<'_>, root: &Rc<Node>) -> Option<Workflow> {
    let fields = reader.fields(root, &KEYS)?;
    let name = reader.required(&fields, "workflow");
    let name = name.and_then(|node| reader.name(node, NameRule::Workflow));
    reader.workflow = name.map(str::to_owned);
    let timeout = fields.get("timeout");
    let timeout = timeout.and_then(|node| task::read_timeout(reader, node));
    let recovery = reader.choice(&fields, "recovery", RecoveryMode::ALL);
    let max_running = fields.get("max_running");
    let max_running = max_running.and_then(|node| reader.count(node, 1..=1_000_000));
    let label = fields.get("label").and_then(|node| {
        let label = reader.text(node)?;
        reader.accept(node, model::check_label(label))
    });
    let schedule = fields.get("schedule");
    let schedule = schedule.and_then(|node| schedule::read(reader, node));
    let parameters = fields.get("parameters");
    let parameters = parameters.map(|node| read_parameters(reader, node));
    listed_files::read(reader, fields.get("files"));

    let mut drafts = Vec::new();
    if let Some(tasks) = reader.required(&fields, "tasks") {
        if tasks.is_empty() {
            reader.report(tasks, "`tasks` is empty. List at least one task.");
        }
        read_tasks(reader, tasks, false, &mut drafts)?;
    }
    if let Some(handlers) = fields.get("on_failure") {
        read_tasks(reader, handlers, true, &mut drafts)?;
    }
    let graph = graph::resolve(reader, &drafts);
    names::check(reader, &drafts, &graph);

    let variables = drafts.iter().flat_map(|draft| draft.sets.clone()).collect();
    let tasks = drafts.into_iter().zip(graph.after);
    let tasks = tasks.map(|(draft, after)| draft.into_task(after));
    let tasks: Vec<crate::Task> = tasks.collect::<Option<_>>()?;
    let any_mapping = |is_it: fn(&crate::Mapping) -> bool| {
        tasks
            .iter()
            .any(|task| matches!(&task.action, crate::Action::Mapping(mapping) if is_it(mapping)))
    };
    let is_endless = any_mapping(crate::Mapping::is_endless);
    let runs_alone = is_endless || any_mapping(crate::Mapping::has_one_feed);
    let mut workflow = Workflow {
        name: name?.to_owned(),
        name_location: fields.get("workflow")?.location,
        recovery: recovery.unwrap_or(if is_endless {
            RecoveryMode::Automatic
        } else {
            RecoveryMode::Manual
        }),
        max_running: max_running
            .map(|count| count as u32)
            .or(runs_alone.then_some(1)),
        label,
        timeout,
        schedule: None,
        parameters: parameters.unwrap_or_default(),
        tasks,
        files: std::mem::take(&mut reader.files),
        uses: std::mem::take(&mut reader.uses),
        fingerprint: Fingerprint::default(),
        parameter_types: reader.parameters.clone(),
        positions: Arc::new(graph.positions),
        followers: graph.followers.into(),
        variables: Arc::new(variables),
    };
    workflow.fingerprint = Fingerprint::of_workflow(&workflow);
    if let Some(schedule) = schedule {
        schedule::attach(reader, &mut workflow, schedule);
    }
    Some(workflow)
}

fn read_tasks(
    reader: &mut Reader<'_>,
    list: &Rc<Node>,
    on_failure: bool,
    drafts: &mut Vec<Draft>,
) -> Option<()> {
    let items = reader.list(list, "tasks, each starting with `- name:`")?;
    if let Some(extra) = items.get(MAX_TASKS - drafts.len()) {
        let limit = grouped(MAX_TASKS as u64);
        return reader.refuse(
            extra,
            format!("A workflow may have {limit} tasks. Split it."),
        );
    }
    drafts.extend(
        items
            .iter()
            .filter_map(|item| task::read(reader, item, on_failure)),
    );
    Some(())
}

fn read_parameters(reader: &mut Reader<'_>, node: &Node) -> BTreeMap<String, Option<String>> {
    let mut defaults = BTreeMap::new();
    let mut variables = HashMap::new();
    let entries = reader.entries(node, "names and their defaults, such as `region: north`");
    for (key, value) in entries.unwrap_or_default() {
        let Some(name) = reader.name(key, NameRule::Parameter) else {
            continue;
        };
        let variable = parameter_variable(name);
        if let Some(other) = variables.insert(variable.clone(), name) {
            let clash = format!("`{other}` and `{name}` would both be ${variable}. Rename one.");
            reader.report(key, clash);
        }
        let kind = value.unquoted();
        let kind = kind.map_or(ParameterType::Text, ParameterType::of_unquoted);
        let default = (!value.is_null()).then(|| {
            let text = reader.text(value)?.to_owned();
            reader.accept(value, kind.accept(text))
        });
        reader.parameters.insert(name.to_owned(), kind);
        defaults.insert(name.to_owned(), default.flatten());
    }
    defaults
}
