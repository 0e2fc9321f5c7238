//! A mapping before its templates are filled in.

use std::collections::BTreeSet;

use model::{DatabaseName, FileFormat, FileOptions, FileTarget, MappingRules, Mode, TableTarget};

use crate::{
    EvalError, Fingerprint, Scope, Template,
    database::{Database, With, bind},
};

type Filled = model::Mapping<DatabaseName>;

#[derive(Debug, Clone)]
pub struct Mapping {
    pub(crate) source: Source,
    pub(crate) target: Target,
    pub(crate) with: With,
    pub rules: MappingRules,
    /// Of all that must stay the same while a load is part done. The keys that
    /// [`go_on_from`](Self::go_on_from) takes anew are left out.
    pub endpoints: Fingerprint,
    /// The names in its templates that only an instance gives a value, such as `vars.day`.
    pub instance_values: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Files {
        pattern: Template,
        sheet: Option<Template>,
        options: FileOptions,
    },
    Database {
        database: Database,
        selection: Selection,
        key: Vec<String>,
    },
    Queue {
        broker: Database,
        queue: Template,
        options: model::QueueOptions,
    },
    Changes {
        database: Database,
        tables: Vec<model::CapturedTable>,
        options: model::CaptureOptions,
    },
}

#[derive(Debug, Clone)]
pub(crate) enum Selection {
    Table(Template),
    Query(String),
}

#[derive(Debug, Clone)]
pub(crate) enum Target {
    Table {
        database: Database,
        table: Template,
        mode: Mode,
        key: Vec<String>,
        allow_empty: bool,
    },
    File {
        path: Template,
        format: Option<FileFormat>,
    },
    Database {
        database: Database,
        schema: Option<Template>,
        mode: Mode,
    },
}

impl Mapping {
    pub fn fill(&self, scope: &Scope) -> Result<Filled, EvalError> {
        Ok(Filled {
            source: self.source.fill(scope)?,
            target: self.target.fill(scope)?,
            rules: self.rules.clone(),
            with: bind(&self.with, scope)?,
        })
    }

    /// It reads a queue or a change log until it is stopped.
    pub(crate) fn is_endless(&self) -> bool {
        match &self.source {
            Source::Queue { options, .. } => options.is_endless(),
            Source::Changes { options, .. } => options.idle_time.is_none(),
            _ => false,
        }
    }

    /// Every instance goes on from where the last one stopped, in the same queue or change log.
    pub(crate) fn has_one_feed(&self) -> bool {
        match &self.source {
            Source::Queue { queue, options, .. } => {
                options.destructive_read && queue.literal().is_some()
            }
            source => matches!(source, Source::Changes { .. }),
        }
    }

    /// The mapping that a part-done load began with, but for the keys that an operator may have
    /// changed so that it can go on.
    pub fn go_on_from(&self, begun: &Filled) -> Filled {
        let mut mapping = begun.clone();
        mapping.rules = MappingRules {
            filter: mapping.rules.filter,
            columns: mapping.rules.columns,
            ..self.rules.clone()
        };
        if let model::Source::Files { options, .. } = &mut mapping.source
            && let Source::Files { options: now, .. } = &self.source
        {
            *options = FileOptions {
                sheet: options.sheet.take(),
                ..now.clone()
            };
        }
        if let model::Source::Queue { options, .. } = &mut mapping.source
            && let Source::Queue { options: now, .. } = &self.source
        {
            // A message is in the target or not, so a feed can go on with any expressions.
            (*options, mapping.rules) = (now.clone(), self.rules.clone());
        }
        if let model::Source::Changes {
            tables, options, ..
        } = &mut mapping.source
            && let Source::Changes {
                tables: listed,
                options: now,
                ..
            } = &self.source
        {
            // Each table has its own place in the log, so tables can come and go.
            (*tables, *options) = (listed.clone(), now.clone());
        }
        if let model::Target::Database(target) = &mut mapping.target
            && let Target::Database { mode, .. } = self.target
        {
            target.mode = mode;
        }
        if let model::Target::Table(table) = &mut mapping.target
            && let Target::Table { allow_empty, .. } = self.target
        {
            table.allow_empty = allow_empty;
        }
        mapping
    }
}

impl Source {
    pub fn database(&self) -> Option<&Database> {
        match self {
            Self::Database { database, .. }
            | Self::Changes { database, .. }
            | Self::Queue {
                broker: database, ..
            } => Some(database),
            Self::Files { .. } => None,
        }
    }

    fn fill(&self, scope: &Scope) -> Result<model::Source<DatabaseName>, EvalError> {
        Ok(match self {
            Self::Changes {
                database,
                tables,
                options,
            } => model::Source::Changes {
                database: database.fill(scope)?,
                tables: tables.clone(),
                options: options.clone(),
            },
            Self::Queue {
                broker,
                queue,
                options,
            } => model::Source::Queue {
                broker: broker.fill(scope)?,
                queue: queue.render_name(scope)?,
                options: options.clone(),
            },
            Self::Files {
                pattern,
                sheet,
                options,
            } => model::Source::Files {
                pattern: pattern.render_name(scope)?,
                options: FileOptions {
                    sheet: sheet.as_ref().map(|it| it.render_name(scope)).transpose()?,
                    ..options.clone()
                },
            },
            Self::Database {
                database,
                selection,
                key,
            } => model::Source::Database {
                database: database.fill(scope)?,
                selection: match selection {
                    Selection::Table(table) => model::Selection::Table(table.render_name(scope)?),
                    Selection::Query(query) => model::Selection::Query(query.clone()),
                },
                key: key.clone(),
            },
        })
    }
}

impl Target {
    pub fn database(&self) -> Option<&Database> {
        match self {
            Self::Table { database, .. } | Self::Database { database, .. } => Some(database),
            Self::File { .. } => None,
        }
    }

    fn fill(&self, scope: &Scope) -> Result<model::Target<DatabaseName>, EvalError> {
        Ok(match self {
            Self::Table {
                database,
                table,
                mode,
                key,
                allow_empty,
            } => model::Target::Table(TableTarget {
                database: database.fill(scope)?,
                table: table.render_name(scope)?,
                mode: *mode,
                key: key.clone(),
                allow_empty: *allow_empty,
            }),
            Self::Database {
                database,
                schema,
                mode,
            } => model::Target::Database(model::DatabaseTarget {
                database: database.fill(scope)?,
                schema: schema
                    .as_ref()
                    .map(|it| it.render_name(scope))
                    .transpose()?,
                mode: *mode,
            }),
            Self::File { path, format } => model::Target::File(FileTarget {
                path: path.render_name(scope)?,
                format: *format,
            }),
        })
    }
}
