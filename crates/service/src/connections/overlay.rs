//! Lays an edit over a stored connection, and checks the result.

use definition::LOGIN_OPTIONS;
use engine::Connection;
use model::{
    ConnectionEdit, ConnectionKind, DEFAULT_MAX_TASKS, Error, MAX_TASKS, Problem, Result, Secret,
    TlsMode, TlsOptions, grouped,
};
use url::Url;

use super::certificates;
use crate::{names::Named, values::check_text};

const MAX_URL_BYTES: usize = 4096;

/// Whom a password belongs to.
#[derive(PartialEq)]
struct Login {
    kind: ConnectionKind,
    user: String,
    host: Option<String>,
    port: u16,
    options: Vec<(String, String)>,
}

impl Login {
    fn of(url: &str) -> Option<Self> {
        let (kind, url) = (ConnectionKind::of_url(url)?, Url::parse(url).ok()?);
        Some(Self {
            kind,
            user: url.username().to_owned(),
            host: url.host_str().map(str::to_ascii_lowercase),
            port: url.port().or(kind.default_port())?,
            options: login_options(url.query().unwrap_or_default()),
        })
    }
}

fn login_options(query: &str) -> Vec<(String, String)> {
    let options = url::form_urlencoded::parse(query.as_bytes()).into_owned();
    let options = options.filter(|(name, _)| LOGIN_OPTIONS.contains(&name.as_str()));
    options.collect()
}

fn is_same_login(old: &str, new: &str) -> bool {
    old == new || Login::of(old).is_some_and(|old| Some(old) == Login::of(new))
}

fn is_file(url: &str) -> bool {
    ConnectionKind::of_url(url) == Some(ConnectionKind::Sqlite)
}

fn read_url(given: &Secret) -> Result<(String, Option<Secret>), String> {
    if given.expose().len() > MAX_URL_BYTES {
        return Err(format!("A url has at most {MAX_URL_BYTES} bytes."));
    }
    definition::split_url(given.expose())
}

/// Also returns whether a stored password was left behind, because it belongs to another log-in.
pub(crate) fn overlay(
    name: &str,
    stored: Option<Connection>,
    edit: ConnectionEdit,
) -> Result<(Connection, bool)> {
    let mut problems = Named::Connection
        .check(name)
        .map_or_else(|error| error.problems, |()| Vec::new());
    let mut report =
        |field: &str, message: String| problems.push(Problem::in_field(field, message));
    let url = match (&edit.url, &stored) {
        (Some(given), _) => read_url(given),
        (None, Some(stored)) => Ok((stored.url.clone(), None)),
        (None, None) => Err("A new connection needs a url.".to_owned()),
    };
    let (url, in_url) = url.map_err(|why| report("url", why)).unwrap_or_default();
    if matches!((&in_url, &edit.password), (Some(one), Some(other)) if one != other) {
        report(
            "password",
            "The url has another password. Give only one.".into(),
        );
    }
    if edit.max_tasks.is_some_and(|it| !MAX_TASKS.contains(&it)) {
        let most = grouped((*MAX_TASKS.end()).into());
        report(
            "max_tasks",
            format!("Give a whole number from 1 to {most}."),
        );
    }
    if let Some(Err(why)) = edit
        .label
        .as_deref()
        .filter(|it| !it.is_empty())
        .map(model::check_label)
    {
        report("label", why);
    }

    let mut old = stored.unwrap_or_else(|| Connection {
        name: name.to_owned(),
        url: url.clone(),
        password: None,
        tls: TlsOptions::default(),
        client_key: None,
        max_tasks: DEFAULT_MAX_TASKS,
        label: None,
    });
    if is_file(&url) {
        (old.password, old.tls, old.client_key) = Default::default();
    }
    let given = edit.password.or(in_url);
    let same_login = is_same_login(&old.url, &url);
    let left_behind = !same_login && given.is_none() && old.password.is_some();
    let pem = |new: Option<String>, old| new.or(old).filter(|text| !text.trim().is_empty());
    let tls = TlsOptions {
        mode: edit.tls_mode.unwrap_or(old.tls.mode),
        ca_certificate: pem(edit.ca_certificate, old.tls.ca_certificate),
        client_certificate: pem(edit.client_certificate, old.tls.client_certificate),
    };
    let password = given.or(old.password.filter(|_| same_login));
    let old_key = old.client_key.filter(|_| tls.client_certificate.is_some());
    let is_set = |secret: &Secret| !secret.expose().is_empty();
    let mut connection = Connection {
        name: old.name,
        url,
        password: password.filter(is_set),
        tls,
        client_key: edit.client_key.or(old_key).filter(is_set),
        max_tasks: edit.max_tasks.unwrap_or(old.max_tasks),
        label: edit.label.or(old.label).filter(|it| !it.is_empty()),
    };
    verify_by_default(&mut connection);
    problems.extend(check(&connection));
    Error::if_any(problems)?;
    Ok((connection, left_behind))
}

/// Whoever gives a CA's certificate expects the server's to be checked.
fn verify_by_default(Connection { url, tls, .. }: &mut Connection) {
    let url_verifies = url.to_ascii_lowercase().contains("mode=verify");
    if tls.ca_certificate.is_some() && !url_verifies && !is_file(url) {
        tls.mode.get_or_insert(TlsMode::VerifyFull);
    }
}

fn check(connection: &Connection) -> Vec<Problem> {
    let Connection {
        password,
        tls,
        client_key,
        ..
    } = connection;
    if is_file(&connection.url) {
        let fields = [
            ("password", password.is_some()),
            ("tls_mode", tls.mode.is_some()),
            ("ca_certificate", tls.ca_certificate.is_some()),
            ("client_certificate", tls.client_certificate.is_some()),
            ("client_key", client_key.is_some()),
        ];
        let message = "A SQLite file has no log-in and no TLS. Leave this out.";
        let given = fields.into_iter().filter(|(_, is_given)| *is_given);
        return given
            .map(|(field, _)| Problem::in_field(field, message))
            .collect();
    }
    let mut problems = certificates::check(tls, client_key.as_ref());
    for (field, secret) in [("password", password), ("client_key", client_key)] {
        if let Some(Err(error)) = secret.as_ref().map(|it| check_text(field, it.expose())) {
            problems.extend(error.problems);
        }
    }
    problems
}
