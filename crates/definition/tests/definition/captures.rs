use model::{Mode, RecoveryMode, Source, Target};

use crate::{assert_refused, filled, mapping, parsed, problems, with_tasks};

fn capture(source: &str, target: &str) -> definition::Workflow {
    let task = format!(
        "name: a, mapping: {{ source: {{ connection: shop, {source} }}, target: {{ connection: copy, {target} }} }}"
    );
    parsed(&with_tasks(&[&task])).workflow
}

#[test]
fn capture_reads_its_tables_its_limit_and_its_target() {
    let workflow = capture(
        "changes: [sales.orders, { table: hr.orders, as: hires, exclude: [pay] }], max_held_log: 1.5GB",
        "schema: '{{ params.region }}', mode: replace",
    );
    let mapping = filled(&workflow, &[]);
    let (
        Source::Changes {
            tables, options, ..
        },
        Target::Database(target),
    ) = (mapping.source, mapping.target)
    else {
        panic!("not a capture");
    };
    assert_eq!(
        serde_json::json!(tables),
        serde_json::json!([
            { "table": "sales.orders", "as": null, "exclude": [] },
            { "table": "hr.orders", "as": "hires", "exclude": ["pay"] },
        ])
    );
    assert_eq!(options.max_held_log_bytes, 3 << 29);
    assert_eq!(
        (target.schema.as_deref(), target.mode),
        (Some("north"), Mode::Replace)
    );
}

#[test]
fn capture_runs_alone_and_an_endless_one_recovers_by_itself() {
    let defaults = |source| {
        let workflow = capture(source, "");
        (workflow.recovery, workflow.max_running)
    };
    assert_eq!(defaults("changes: [a]"), (RecoveryMode::Automatic, Some(1)));
    assert_eq!(
        defaults("changes: [a], idle_time: 5s"),
        (RecoveryMode::Manual, Some(1))
    );
}

#[test]
fn other_tables_are_another_definition_but_the_same_source() {
    let begun = capture("changes: [a, b]", "");
    assert_eq!(
        capture("changes: [b, { table: a }]", "").fingerprint,
        begun.fingerprint
    );
    let edited = capture("changes: [b, c], max_held_log: 2GB", "mode: replace");
    assert_ne!(edited.fingerprint, begun.fingerprint);
    assert_eq!(mapping(&edited).endpoints, mapping(&begun).endpoints);
    assert_eq!(
        mapping(&edited).go_on_from(&filled(&begun, &[])),
        filled(&edited, &[])
    );
    let moved = capture("changes: [a, b]", "schema: other");
    assert_ne!(mapping(&moved).endpoints, mapping(&begun).endpoints);
}

#[test]
fn colliding_names_are_refused_at_the_second_one() {
    let file = "workflow: w
tasks:
  - name: a
    mapping:
      target: { connection: copy }
      source:
        connection: shop
        changes:
          - sales.orders
          - hr.Orders
";
    let [problem] = &problems(file)[..] else {
        panic!("{:?}", problems(file))
    };
    assert!(
        problem
            .to_string()
            .starts_with("line 10, column 13: sales.orders and hr.Orders would both be"),
        "{problem}"
    );
}

#[test]
fn what_could_not_keep_tables_equal_is_refused() {
    let source = |keys| format!("source: {{ connection: s, {keys} }}, target: {{ connection: t }}");
    let target = |keys| format!("source: {{ connection: s, changes: [a] }}, target: {{ {keys} }}");
    let rule = |keys| format!("{}, {keys}", source("changes: [a]"));
    let load = |from, to| {
        format!("source: {{ file: a.csv, {from} }}, target: {{ connection: t, table: a, {to} }}")
    };
    let cases = [
        (source("changes: []"), "1 to 10,000 tables"),
        (source("changes: a"), "Expected a list"),
        (source("changes: [a, a]"), "is repeated"),
        (source("changes: [a, { table: b, as: A }]"), "would both be"),
        (source("changes: [a.b.c]"), "name or schema.name"),
        (
            source("changes: ['sales.*']"),
            "never a template or a pattern",
        ),
        (source("changes: [{ table: a, as: x.y }]"), "`schema` moves"),
        (source("changes: [{ table: a, exlude: [b] }]"), "`exclude`"),
        (source("changes: [reprise_rejects]"), "Reprise's own tables"),
        (source("changes: [a], table: a"), "not for `changes`"),
        (source("changes: [a], time_limit: 5s"), "not for `changes`"),
        (source("changes: [a], max_held_log: lots"), "not a size"),
        (source("changes: [a], max_held_log: 0GB"), "not a size"),
        (
            source("changes: [a]").replace("connection: s", "url: 'sqlite:s.db'"),
            "SQLite keeps no log",
        ),
        (target("file: a.csv"), "Name a database"),
        (target("connection: t, table: a"), "the database alone"),
        (target("connection: t, mode: upsert"), "cannot be upsert"),
        (rule("filter: id > 0"), "whole tables"),
        (rule("columns: [id]"), "exclude"),
        (rule("commit_type: target"), "whole source transactions"),
        (rule("recovery_strategy: restart"), "reprise recopy"),
        (load("max_held_log: 1GB", ""), "a source with `changes`"),
        (load("", "schema: sales"), "table: schema.name"),
    ];
    let cases = Vec::from_iter(cases.iter().map(|(body, words)| (body.as_str(), *words)));
    assert_refused("mapping", &cases);
}
