mod captures;
mod carried;
mod evaluation;
mod fingerprints;
mod limits;
mod mappings;
mod parameters;
mod passwords;
mod problems;
mod reading;
mod schedules;
mod schema;
mod sql;
mod steering;

use definition::{Action, InstanceValues, Mapping, Parsed, Scope, Workflow};
use model::{DatabaseName, InstanceId, Params, Problem};

const ORDERS: &str = include_str!("orders.yaml");

#[track_caller]
fn parsed(file: &str) -> Parsed {
    definition::parse(file.as_bytes()).unwrap_or_else(|problems| panic!("{problems:#?}\n{file}"))
}

#[track_caller]
fn problems(file: &str) -> Vec<Problem> {
    let problems = definition::parse(file.as_bytes()).expect_err(file);
    assert!(!problems.is_empty() && problems.iter().all(|p| p.location.is_some()));
    problems
}

/// A workflow whose tasks start on line 4.
fn with_tasks(tasks: &[&str]) -> String {
    let head = "workflow: w\nparameters: { region: north, limit: 10, dry: false }\ntasks:\n";
    let tasks = tasks.iter().map(|task| format!("  - {{ {task} }}\n"));
    tasks.fold(head.to_owned(), |file, task| file + &task)
}

#[track_caller]
fn edited(from: &str, to: &str) -> String {
    assert!(ORDERS.contains(from), "{from}");
    ORDERS.replacen(from, to, 1)
}

fn params(pairs: &[(&str, &str)]) -> Params {
    pairs.iter().map(|&(k, v)| (k.into(), v.into())).collect()
}

fn scope(workflow: &Workflow, given: &[(&str, &str)]) -> Scope {
    let instance = InstanceValues {
        id: InstanceId(33),
        url: "http://localhost/i?a=1&b=<2>".into(),
        date: "2027-01-02".parse().unwrap(),
        scheduled_at: "2027-01-02T02:30:00.25Z".parse().unwrap(),
    };
    Scope::new(workflow, &workflow.bind(params(given)).unwrap(), instance)
}

fn mapping(workflow: &Workflow) -> &Mapping {
    let mut actions = workflow.tasks.iter().map(|task| &task.action);
    let mapping = actions.find_map(|action| match action {
        Action::Mapping(mapping) => Some(mapping),
        _ => None,
    });
    mapping.expect("a mapping")
}

/// The first mapping, with its templates filled in.
#[track_caller]
fn filled(workflow: &Workflow, given: &[(&str, &str)]) -> model::Mapping<DatabaseName> {
    mapping(workflow).fill(&scope(workflow, given)).unwrap()
}

/// Each case is the body of a task of this `kind`, and must give exactly one problem.
#[track_caller]
fn assert_refused(kind: &str, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (body, words) in cases {
        let file = with_tasks(&[&format!("name: a, {kind}: {{ {body} }}")]);
        let found = definition::parse(file.as_bytes()).err().unwrap_or_default();
        if !matches!(found.as_slice(), [only] if only.message.contains(words)) {
            wrong.push(format!("{body}: wanted {words:?}, got {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
