//! A mapping with its templates filled in. `D` stands for a database: its name in the store, and
//! its address and password while it runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{CaptureOptions, CapturedTable, DatabaseTarget, QueueOptions, word::words};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping<D> {
    pub source: Source<D>,
    pub target: Target<D>,
    #[serde(flatten)]
    pub rules: MappingRules,
    /// The values of each `:name` in `query`, `filter` and `columns`.
    pub with: Bindings,
}

/// A value is text, a number, a boolean or null.
pub type Bindings = BTreeMap<String, serde_json::Value>;

/// The keys of a mapping that are never templates.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MappingRules {
    /// A SQL condition.
    pub filter: Option<String>,
    /// Names with their SQL expressions, in order. Empty is every field as it is.
    pub columns: Vec<(String, String)>,
    pub recovery_strategy: RecoveryStrategy,
    pub commit_type: CommitType,
    /// `None` lets the target choose.
    pub commit_rows: Option<u64>,
    pub commit_on_end_of_file: bool,
    pub max_rejects: u64,
}

impl Default for MappingRules {
    fn default() -> Self {
        Self {
            filter: None,
            columns: Vec::new(),
            recovery_strategy: RecoveryStrategy::Resume,
            commit_type: CommitType::Source,
            commit_rows: None,
            commit_on_end_of_file: true,
            max_rejects: 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source<D> {
    Files {
        /// A path or a glob.
        pattern: String,
        options: FileOptions,
    },
    Database {
        database: D,
        selection: Selection,
        /// Empty is the table's primary key, if it has one.
        key: Vec<String>,
    },
    Queue {
        broker: D,
        queue: String,
        options: QueueOptions,
    },
    Changes {
        database: D,
        tables: Vec<CapturedTable>,
        options: CaptureOptions,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// `name` or `schema.name`.
    Table(String),
    Query(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target<D> {
    Table(TableTarget<D>),
    File(FileTarget),
    /// It goes with [`Source::Changes`], and with no other.
    Database(DatabaseTarget<D>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableTarget<D> {
    pub database: D,
    /// `name` or `schema.name`.
    pub table: String,
    pub mode: Mode,
    /// What `upsert` matches by, and a created table's primary key.
    pub key: Vec<String>,
    /// Lets `replace` leave the table empty.
    pub allow_empty: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileTarget {
    pub path: String,
    /// `None` goes by the path's ending.
    pub format: Option<FileFormat>,
}

impl<D> Source<D> {
    pub fn database(&self) -> Option<&D> {
        match self {
            Self::Files { .. } => None,
            Self::Database { database, .. }
            | Self::Changes { database, .. }
            | Self::Queue {
                broker: database, ..
            } => Some(database),
        }
    }

    pub fn is_capture(&self) -> bool {
        matches!(self, Self::Changes { .. })
    }

    /// Whether reading removes its rows, so that no instance can read them again.
    pub fn is_consumed(&self) -> bool {
        matches!(self, Self::Queue { options, .. } if options.destructive_read)
    }
}

impl<D> Target<D> {
    pub fn database(&self) -> Option<&D> {
        match self {
            Self::Table(target) => Some(&target.database),
            Self::Database(target) => Some(&target.database),
            Self::File(_) => None,
        }
    }

    /// The table's name or the file's path.
    pub fn name(&self) -> &str {
        match self {
            Self::Table(target) => &target.table,
            Self::File(target) => &target.path,
            Self::Database(_) => "the captured tables",
        }
    }

    /// Whether readers see the rows of a load that is only part done.
    pub fn shows_part_done(&self) -> bool {
        match self {
            Self::Table(target) => target.mode != Mode::Replace,
            Self::File(_) => false,
            Self::Database(_) => true,
        }
    }
}

impl<D> Mapping<D> {
    /// The same mapping, with each database in other terms.
    pub fn try_map<T, E>(self, mut map: impl FnMut(D) -> Result<T, E>) -> Result<Mapping<T>, E> {
        let source = match self.source {
            Source::Queue {
                broker,
                queue,
                options,
            } => Source::Queue {
                broker: map(broker)?,
                queue,
                options,
            },
            Source::Changes {
                database,
                tables,
                options,
            } => Source::Changes {
                database: map(database)?,
                tables,
                options,
            },
            Source::Files { pattern, options } => Source::Files { pattern, options },
            Source::Database {
                database,
                selection,
                key,
            } => Source::Database {
                database: map(database)?,
                selection,
                key,
            },
        };
        let target = match self.target {
            Target::File(target) => Target::File(target),
            Target::Database(target) => Target::Database(DatabaseTarget {
                database: map(target.database)?,
                schema: target.schema,
                mode: target.mode,
            }),
            Target::Table(target) => Target::Table(TableTarget {
                database: map(target.database)?,
                table: target.table,
                mode: target.mode,
                key: target.key,
                allow_empty: target.allow_empty,
            }),
        };
        Ok(Mapping {
            source,
            target,
            rules: self.rules,
            with: self.with,
        })
    }
}

/// A `sql` task with its templates filled in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statements<D> {
    pub database: D,
    /// One statement, or several separated by semicolons.
    pub run: String,
    pub with: Bindings,
    pub transaction: bool,
}

/// A database as a workflow names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DatabaseName {
    Connection(String),
    Url {
        /// It has no password.
        url: String,
        /// `scheme://user@host:port/db` as written, which is the key of its password.
        login: Option<String>,
    },
}

/// How to read a source file. A key that is left out is worked out from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileOptions {
    pub format: Option<FileFormat>,
    /// One ASCII character.
    pub delimiter: Option<u8>,
    /// A WHATWG label, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The header's line, counting from 1.
    pub header_row: Option<u64>,
    /// A `strftime` pattern, such as `%d/%m/%Y`.
    pub date_format: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
    /// Values that stand for NULL, beside the empty one.
    pub nulls: Vec<String>,
    /// A workbook's sheet, by name.
    pub sheet: Option<String>,
}

words! {
    FileFormat {
        Csv = "csv",
        Tsv = "tsv",
        JsonLines = "jsonl",
        Json = "json",
        Xlsx = "xlsx",
        Parquet = "parquet",
    }
}

impl FileFormat {
    /// What a file's name says, before any `.gz`.
    pub fn of_path(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        let (_, ending) = path.strip_suffix(".gz").unwrap_or(&path).rsplit_once('.')?;
        match ending {
            "ndjson" => Some(Self::JsonLines),
            "tab" => Some(Self::Tsv),
            "xlsm" => Some(Self::Xlsx),
            _ => ending.parse().ok(),
        }
    }
}

words! {
    DecimalMark { Point = ".", Comma = "," }
}

words! {
    Mode { Append = "append", Upsert = "upsert", Replace = "replace" }
}

words! {
    RecoveryStrategy {
        /// Goes on from the last checkpoint.
        Resume = "resume",
        /// Begins again with the first row, so the whole load is one commit.
        Restart = "restart",
        /// Records the failure and goes on. The load is one commit, so it leaves nothing behind.
        Skip = "skip",
    }
}

words! {
    /// Whether `commit_rows` counts the rows read or the rows written.
    CommitType { Source = "source", Target = "target" }
}

/// As fields are matched to columns: `Order ID`, `order_id` and `OrderId` are one name.
pub fn loosely(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|it| !it.is_whitespace() && !matches!(it, '_' | '-'));
    kept.flat_map(char::to_lowercase).collect()
}
