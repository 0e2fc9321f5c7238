//! Tells a change of meaning from a change of spelling.

use std::{collections::BTreeMap, fmt, time::Duration};

use model::{FileFormat, FileOptions};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    Action, Child, EnvValue, Expression, Mapping, Retry, Template, Value, Wait, Workflow,
    database::{Binding, Database, With},
    mapping::{Selection, Source, Target},
    sql_text,
};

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
            workflow.timeout,
            types.collect::<Vec<_>>(),
            tasks.collect::<Vec<_>>(),
        ]))
    }

    pub(crate) fn with_files(self, files: Vec<&model::FileStamp>) -> Self {
        match files.is_empty() {
            true => self,
            false => Self::of(&json!([self.to_string(), files])),
        }
    }

    pub(crate) fn of_task(
        name: &str,
        when: Option<&Expression>,
        retry: Retry,
        timeout: Option<Duration>,
        skips_failure: bool,
        action: &Action,
    ) -> Self {
        Self::of(&json!([
            name,
            when.map(Expression::meaning),
            (retry.attempts > 0).then_some((retry.attempts, retry.interval)),
            timeout,
            skips_failure,
            action.kind(),
            meaning(action),
        ]))
    }

    pub(crate) fn of_child(child: &Child) -> Self {
        let params = child.params.iter();
        let params = params.map(|(name, (value, _))| (name, value.meaning()));
        Self::of(&json!([child.link.name, params.collect::<Vec<_>>()]))
    }

    pub(crate) fn of_endpoints(mapping: &Mapping) -> Self {
        match mapping.source {
            // The expressions of a feed may be mended half way, as its rejects may need that.
            Source::Queue { .. } => Self::of(&json!([
                source_meaning(&mapping.source),
                target_meaning(&mapping.target),
                with_meaning(&mapping.with)
            ])),
            _ => Self::of_rows(mapping),
        }
    }

    /// Of all that decides which rows the target gets.
    fn of_rows(mapping: &Mapping) -> Self {
        let rules = &mapping.rules;
        let columns = rules.columns.iter();
        let mut columns: Vec<_> = columns
            .map(|(name, text)| (name, sql_text::meaning(text)))
            .collect();
        if let Target::Table { .. } = mapping.target {
            // A table's columns are matched by name, but a file has them in order.
            columns.sort_unstable();
        }
        Self::of(&json!([
            source_meaning(&mapping.source),
            target_meaning(&mapping.target),
            rules.filter.as_deref().map(sql_text::meaning),
            columns,
            with_meaning(&mapping.with),
            rules.recovery_strategy,
        ]))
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
        Action::Wait(Wait::Files {
            pattern,
            stable_for,
        }) => json!([pattern.meaning(), stable_for]),
        Action::Wait(Wait::Workflow(link)) => json!(link.name),
        Action::Move(paths) => json!([paths.from.meaning(), paths.to.meaning()]),
        Action::Human(human) => json!([
            human.message.meaning().trim_end(),
            in_any_order(&human.approvers),
            in_any_order(&human.notify),
        ]),
        Action::Workflow(child) => json!(child.fingerprint().to_string()),
        Action::Terminate(reason) => json!(reason.meaning().trim_end()),
        Action::Notification(mail) => {
            let to = in_any_order(&mail.to);
            json!([to, mail.subject.meaning(), mail.body.meaning().trim_end()])
        }
        Action::Mapping(mapping) => {
            let rules = &mapping.rules;
            let reading = match &mapping.source {
                Source::Files { options: it, .. } => {
                    json!([it.encoding, it.date_format, it.decimal_mark, it.nulls])
                }
                Source::Database { .. } => Value::Null,
                Source::Changes {
                    tables, options, ..
                } => {
                    let tables = tables.iter().map(|it| {
                        let excluded = std::collections::BTreeSet::from_iter(&it.exclude);
                        (&it.table, (&it.renamed, excluded))
                    });
                    json!([BTreeMap::from_iter(tables), options])
                }
                Source::Queue { options, .. } => {
                    json!([options, Fingerprint::of_rows(mapping).to_string()])
                }
            };
            let may_lose_rows = match mapping.target {
                Target::Table { allow_empty, .. } => allow_empty,
                Target::Database { mode, .. } => mode == model::Mode::Replace,
                Target::File { .. } => false,
            };
            json!([
                mapping.endpoints.to_string(),
                reading,
                may_lose_rows,
                rules.commit_type,
                rules.commit_rows,
                rules.commit_on_end_of_file,
                rules.max_rejects,
            ])
        }
        Action::Sql(sql) => json!([
            database_meaning(&sql.database),
            sql_text::meaning(&sql.run),
            with_meaning(&sql.with),
            sql.transaction,
        ]),
    }
}

fn in_any_order(templates: &[Template]) -> Vec<&str> {
    let mut meanings: Vec<_> = templates.iter().map(Template::meaning).collect();
    meanings.sort_unstable();
    meanings
}

/// Without the keys that an error may ask for half way through a load.
fn source_meaning(source: &Source) -> Value {
    match source {
        Source::Changes { database, .. } => json!({ "changes": database_meaning(database) }),
        Source::Queue {
            broker,
            queue,
            options,
        } => json!([
            database_meaning(broker),
            queue.meaning(),
            options.destructive_read,
            options.message_key
        ]),
        Source::Files {
            pattern,
            sheet,
            options,
        } => {
            let FileOptions {
                format,
                delimiter,
                header_row,
                ..
            } = options;
            let sheet = sheet.as_ref().map(Template::meaning);
            json!([file_meaning(pattern, *format), sheet, delimiter, header_row])
        }
        Source::Database {
            database,
            selection,
            key,
        } => {
            let selection = match selection {
                Selection::Table(table) => json!(table.meaning()),
                Selection::Query(query) => json!(sql_text::meaning(query)),
            };
            json!([database_meaning(database), selection, key])
        }
    }
}

fn target_meaning(target: &Target) -> Value {
    match target {
        Target::Table {
            database,
            table,
            mode,
            key,
            ..
        } => json!([database_meaning(database), table.meaning(), mode, key]),
        Target::Database {
            database, schema, ..
        } => json!([
            database_meaning(database),
            schema.as_ref().map(Template::meaning)
        ]),
        Target::File { path, format } => file_meaning(path, *format),
    }
}

fn file_meaning(path: &Template, format: Option<FileFormat>) -> Value {
    let format = format.or_else(|| FileFormat::of_path(path.ending()));
    json!([path.meaning(), format])
}

fn database_meaning(database: &Database) -> Value {
    match database {
        Database::Connection(name) => json!({ "connection": name.meaning() }),
        Database::Url { url, .. } => json!({ "url": url.meaning() }),
    }
}

fn with_meaning(with: &With) -> Value {
    let values = with.iter().map(|(name, binding)| match binding {
        Binding::Fixed(value) => (name, json!({ "fixed": value })),
        Binding::Text(template) => (name, json!({ "text": template.meaning() })),
        Binding::Typed(expression) => (name, json!({ "typed": expression.meaning() })),
    });
    json!(values.collect::<BTreeMap<_, _>>())
}
