use std::sync::Arc;

use model::{
    CommitType, DecimalMark, FileFormat, FileOptions, FileTarget, MappingRules, Mode,
    RecoveryStrategy, Selection, Source, TableTarget, Target,
};
use serde_json::json;

use crate::*;

fn with_mapping(body: &str) -> Workflow {
    parsed(&with_tasks(&[&format!("name: a, mapping: {{ {body} }}")])).workflow
}

fn with_variable(workflow: &Workflow, value: &str) -> Scope {
    scope(workflow, &[]).with_variables(Arc::new([("db".into(), value.into())].into()))
}

#[test]
fn every_key_of_a_query_into_a_table_arrives() {
    let workflow = with_mapping(
        "source: { url: 'mysql://u@db/shop', query: 'SELECT * FROM t WHERE r = :r', key: [shop, id], with: { r: '{{ params.region }}' } },
         target: { connection: '{{ variables.db }}', table: 'sales_{{ params.region }}', mode: replace, key: ID },
         filter: qty > :least, columns: { id: id, total: price * qty, note: NULL }, with: { least: 2 },
         allow_empty: true, max_rejects: 1_000, commit_rows: 50, commit_type: target, recovery_strategy: skip",
    );
    let column = |name: &str, text: &str| (name.to_owned(), text.to_owned());
    let expected = model::Mapping {
        source: Source::Database {
            database: DatabaseName::Url {
                url: "mysql://u@db/shop".into(),
                login: Some("mysql://u@db/shop".into()),
            },
            selection: Selection::Query("SELECT * FROM t WHERE r = :r".into()),
            key: vec!["shop".into(), "id".into()],
        },
        target: Target::Table(TableTarget {
            database: DatabaseName::Connection("dwh".into()),
            table: "sales_north".into(),
            mode: Mode::Replace,
            key: vec!["ID".into()],
            allow_empty: true,
        }),
        rules: MappingRules {
            filter: Some("qty > :least".into()),
            columns: vec![
                column("id", "id"),
                column("total", "price * qty"),
                column("note", "NULL"),
            ],
            recovery_strategy: RecoveryStrategy::Skip,
            commit_type: CommitType::Target,
            commit_rows: Some(50),
            commit_on_end_of_file: true,
            max_rejects: 1000,
        },
        with: [("least".into(), json!(2)), ("r".into(), json!("north"))].into(),
    };
    assert_eq!(
        mapping(&workflow).fill(&with_variable(&workflow, "dwh")),
        Ok(expected)
    );
    assert!(workflow.tasks[0].skips_failure);
}

#[test]
fn every_key_of_files_into_a_file_arrives() {
    let workflow = with_mapping(
        "source: { file: 'in/*.xlsx', sheet: '{{ params.region }}', decimal_mark: ',', date_format: excel },
         target: { file: 'out/{{ instance.date }}.gz', format: ndjson },
         columns: [id, 'say \"hi\"'], commit_on_end_of_file: false",
    );
    let load = filled(&workflow, &[]);
    let options = FileOptions {
        sheet: Some("north".into()),
        date_format: Some("excel".into()),
        decimal_mark: Some(DecimalMark::Comma),
        ..FileOptions::default()
    };
    let pattern = "in/*.xlsx".into();
    assert_eq!(load.source, Source::Files { pattern, options });
    let target = FileTarget {
        path: "out/2027-01-02.gz".into(),
        format: Some(FileFormat::JsonLines),
    };
    assert_eq!(load.target, Target::File(target));
    assert_eq!(
        load.rules.columns[1],
        (r#"say "hi""#.into(), r#""say ""hi""""#.into())
    );
    assert!(!load.rules.commit_on_end_of_file && !workflow.tasks[0].skips_failure);
}

#[test]
fn a_missing_variable_says_how_to_set_it() {
    let workflow =
        with_mapping("source: { file: f }, target: { connection: '{{ variables.db }}', table: t }");
    let missing = mapping(&workflow).fill(&scope(&workflow, &[])).unwrap_err();
    assert!(
        missing.to_string().contains("`reprise variable set db`"),
        "{missing}"
    );
    let empty = mapping(&workflow)
        .fill(&with_variable(&workflow, ""))
        .unwrap_err();
    assert!(empty.to_string().contains("came out empty"), "{empty}");
    assert!(missing.reads_variables && empty.reads_variables);
}

#[test]
fn a_workflow_lists_the_connections_and_secrets_that_it_names() {
    let workflow = parsed(&with_tasks(&[
        "name: a, mapping: { source: { connection: shop, table: t }, target: { connection: '{{ variables.db }}', table: t } }",
        "name: b, sql: { connection: dwh, run: SELECT 1 }",
        "name: c, command: x, env: { A: { secret: key }, B: text }",
    ]))
    .workflow;
    assert_eq!(workflow.connections(), ["dwh", "shop"].into());
    assert_eq!(workflow.secrets(), ["key"].into());
}

#[test]
fn a_senseless_source_is_refused_with_the_reason() {
    let cases = [
        ("table: t", "`file` or `connection` or `url` is missing"),
        ("file: f, connection: c", "one of `file` and `connection`"),
        ("connection: c", "`table` or `query` is missing"),
        (
            "connection: c, table: t, query: q",
            "one of `table` and `query`",
        ),
        ("connection: c, table: t, delimiter: x", "is for files"),
        ("connection: c, table: t, key: []", "`key` is empty"),
        ("connection: c, table: t, key: [a, A]", "named twice"),
        (
            "connection: c, table: t, with: { a: 1 }",
            "only beside a `query`",
        ),
        (
            "connection: 'postgres://u:pw@h/d', table: t",
            "Give an address as `url`",
        ),
        ("connection: my db, table: t", "cannot name a connection"),
        ("file: f, table: t", "is for a database"),
        ("file: f, key: id", "this source is a file"),
        ("file: f.parquet, delimiter: x", "in the format parquet"),
        (
            "file: '{{ instance.date }}.XLSX', encoding: utf-8",
            "in the format xlsx",
        ),
        ("file: f.csv.gz, sheet: s", "in the format csv"),
        (
            "file: f.csv, format: json, header_row: 2",
            "in the format json",
        ),
        ("file: f, format: parket", "Did you mean `parquet`?"),
        ("file: f, decimal_mark: ';'", "not a decimal mark"),
    ];
    for (source, words) in cases {
        let body = format!("source: {{ {source} }}, target: {{ file: t.csv }}");
        assert_refused("mapping", &[(&body, words)]);
    }
}

#[test]
fn a_senseless_target_is_refused_with_the_reason() {
    let cases = [
        ("connection: c", "`table` is missing"),
        ("connection: c, table: t, mode: merge", "a value of `mode`"),
        ("connection: c, table: t, format: csv", "is for a file"),
        (
            "connection: c, table: t, allow_empty: true",
            "for `mode: replace`",
        ),
        ("file: t.csv, mode: append", "always written whole"),
        ("file: t.xlsx", "not written"),
        ("file: t.json", "format: jsonl"),
        ("file: t, format: xlsx", "a value of `format`"),
        ("file: t.dat", "does not tell the format"),
        ("file: t.parquet.gz", "compressed inside"),
        ("file: '*.csv'", "not a glob"),
        ("file: f.csv", "the source's own file"),
    ];
    for (target, words) in cases {
        let body = format!("source: {{ file: f.csv }}, target: {{ {target} }}");
        assert_refused("mapping", &[(&body, words)]);
    }
    with_mapping("source: { file: f }, target: { file: '{{ params.region }}' }");
}

#[test]
fn senseless_rules_are_refused_with_the_reason() {
    let cases = [
        ("commit_rows: 0", "from 1"),
        ("max_rejects: -1", "from 0"),
        ("commit_on_end_of_file: true", "is for files"),
        ("allow_empty: true", "for `mode: replace`"),
        ("columns: { total: a }", "leaves out the key `Order ID`"),
        ("columns: { order_id: a, ORDER_ID: b }", "named twice"),
        ("columns: [order_id, order_id]", "named twice"),
        ("columns: {}", "leave `columns` out"),
        ("columns: { order_id: }", "A value is missing"),
        ("filter: a > :least", "Add with: { least: VALUE }"),
        (
            "filter: a > :lest, with: { least: 1 }",
            "Did you mean `:least`?",
        ),
        (
            "filter: \"a = ':day'\", with: { day: 1 }",
            "Nothing uses `day`",
        ),
        ("filter: a > :n, with: { n: [1] }", "Expected one value"),
        (
            "filter: \"a = '{{ instance.date }}'\"",
            "with: { date: \"{{ instance.date }}\" }",
        ),
        (
            "columns: { order_id: '{{ region }}' }",
            "\"{{ params.region }}\"",
        ),
    ];
    let ends = "source: { connection: c, table: s }, target: { connection: c, table: t, mode: upsert, key: Order ID }";
    for (rules, words) in cases {
        assert_refused("mapping", &[(&format!("{ends}, {rules}"), words)]);
    }
    let cut = format!("name: a, mapping: {{ {ends}, columns: {{ order_id: round(a, 2) }} }}");
    assert!(
        problems(&with_tasks(&[&cut]))[0]
            .message
            .contains("ends a value at a comma")
    );
    let broken = with_tasks(&[&format!("name: a, mapping: {{ {ends}, filter: a > }}")]);
    assert_eq!(problems(&broken).len(), 1);
    with_mapping(&format!(
        "{ends}, recovery_strategy: restart, commit_rows: 10"
    ));
}

#[test]
fn a_message_key_must_be_something_that_a_message_can_have() {
    let feed = |keys: &str| {
        format!(
            "source: {{ connection: b, queue: q, {keys} }}, target: {{ connection: c, table: t }}"
        )
    };
    for key in ["order", "message.correlation_id", "message.properties.seq"] {
        with_mapping(&feed(&format!("message_key: {key}")));
    }
    assert_refused(
        "mapping",
        &[
            (
                &feed("message_key: message.correlationid"),
                "Choose message.id",
            ),
            (
                &feed("message_key: message.properties"),
                "Choose message.id",
            ),
            (
                &feed("message_key: order, format: text"),
                "this body has none",
            ),
        ],
    );
}
