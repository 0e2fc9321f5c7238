//! Parses and checks workflow files, and evaluates their templates and expressions.

mod carried;
mod database;
mod fingerprint;
mod glance;
mod language;
mod links;
mod mapping;
mod needs;
mod parameter;
mod read;
mod redact;
mod schedule;
mod sql_text;
mod steering;
mod suggest;
mod uses;
mod workflow;
mod yaml;

use model::{FileStamp, Problem, Secret};

pub use carried::{Contents, FILES_VARIABLE, ListedFile, MAX_CARRIED_BYTES};
pub use database::Sql;
pub use fingerprint::Fingerprint;
pub use glance::{Glance, glance};
pub use language::{EvalError, Expression, InstanceValues, Scope, TaskValues, Template, Variables};
pub use links::{LinkProblem, MAX_NESTING, check_links};
pub use mapping::Mapping;
pub use parameter::{MAX_PARAMETER_BYTES, parameter_variable};
pub use read::{LOGIN_OPTIONS, split_url};
pub use redact::{conceal_passwords, concealed_password};
pub use schedule::Schedule;
pub use steering::{Child, Human, Link, Move, Wait};
pub use suggest::nearest;
pub use uses::{Use, UseKind};
pub use workflow::*;
pub use yaml::{MAX_FILE_BYTES, decode};

pub type Value = serde_json::Value;

/// The JSON Schema of workflow files, for editors.
pub const SCHEMA: &str = include_str!("../../../schema/workflow.schema.json");

#[derive(Debug, Clone)]
pub struct Parsed {
    pub workflow: Workflow,
    /// The file's text without its url passwords. Parsing it gives the same workflow.
    pub source: String,
    /// The `login` of each url that came with a password, and that password, decoded.
    pub passwords: Vec<(String, Secret)>,
    /// What `files` lists, once it has been [carried](Self::carry).
    pub files: Vec<(FileStamp, Vec<u8>)>,
}

/// Every problem has a location, and none shows any part of a url's password.
pub fn parse(file: &[u8]) -> Result<Parsed, Vec<Problem>> {
    let text = yaml::decode(file).map_err(|problem| vec![problem])?;
    let document = yaml::Document::parse(&text).map_err(|problem| vec![problem])?;
    let (workflow, passwords) = read::workflow(&document)?;
    let source = redact::without_passwords(&document, &passwords)?;

    let mut passwords: Vec<_> = passwords
        .into_iter()
        .filter(|found| !found.password.expose().is_empty())
        .map(|found| (found.login, found.password))
        .collect();
    passwords.sort_by(|(a, _), (b, _)| a.cmp(b));
    passwords.dedup();
    Ok(Parsed {
        workflow,
        source,
        passwords,
        files: Vec::new(),
    })
}
