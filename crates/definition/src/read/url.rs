//! A database's url, and the password in it. No message here repeats any of the url.

use std::rc::Rc;

use model::{ConnectionKind, Secret};
use percent_encoding::percent_decode_str;

use super::reader::Reader;
use crate::{
    Template, Use, UseKind, database::Database, language::has_tags, redact::UrlPassword, yaml::Node,
};

const IBM_MQ_OPTIONS: &[&str] = &["channel", "cipher", "key_repository", "certificate_label"];
const POSTGRES_OPTIONS: &[&str] = &[
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "user",
    "dbname",
    "application_name",
    "options",
];
const MYSQL_OPTIONS: &[&str] = &["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket"];
/// The url options that say who logs in, or where.
pub const LOGIN_OPTIONS: [&str; 5] = ["host", "hostaddr", "port", "socket", "user"];

const FORMS: &str = "Write sqlite:PATH, postgres://USER:PASSWORD@HOST:PORT/DATABASE or the same \
    with mysql://, amqp://, amqps:// or ibmmq://.";
const MALFORMED: &str = "This url cannot be read. Write it in quotes as \
    SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the punctuation in each part.";
const NOT_LITERAL: &str = "Only a SQLite path or a database's name can be a template. Write out \
    the url's scheme, user, password, host, port and options, or choose among connections with \
    `connection: \"{{ variables.NAME }}\"`.";
const NOT_EXPANDED: &str = "A url takes no environment variables. Write the value out: deploying \
    moves a password to the secret store. A real dollar sign is written %24.";

/// Reads a named connection's url. Returns it without its password, and that password, decoded.
pub fn split_url(text: &str) -> Result<(String, Option<Secret>), String> {
    let text = text.trim();
    if text.contains("{{") {
        return Err("A connection's url is no template. A real brace is written %7B.".to_owned());
    }
    if text.contains(char::is_control) {
        return Err(format!("A url is one line. {FORMS}"));
    }
    Ok(match parse(text)? {
        Url::Sqlite => (text.to_owned(), None),
        Url::Server(kind, parts) => (parts.url(kind.as_str()), parts.decoded_password()?),
    })
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<Database> {
    let text = reader.filled_text(node)?.trim();
    let Url::Server(kind, parts) = reader.accept(node, parse(text))? else {
        let url = reader.compiled_template(node, Template::compile(text))?;
        return Some(Database::Url { url, login: None });
    };
    let url = reader.compiled_template(node, Template::compile_url(&parts.url(kind.as_str())))?;
    let login = parts.whole_login(kind);
    let password = reader.accept(node, parts.decoded_password())?;
    if let Some((password, as_written)) = password.zip(parts.password) {
        let mut earlier = reader.passwords.iter();
        if let Some(other) = earlier.find(|other| other.login == login)
            && other.password != password
        {
            let line = other.node.location.line;
            let clash =
                format!("Line {line} gives this log-in another password. Use one for both.");
            return reader.refuse(node, clash);
        }
        reader.passwords.push(UrlPassword {
            node: node.clone(),
            login: login.clone(),
            password,
            as_written: Secret::new(as_written),
            url_without: parts.url(text.split_once(':')?.0),
        });
    }
    reader.uses.push(Use {
        kind: parts
            .password
            .map_or(UseKind::BareLogin, |_| UseKind::Login),
        name: login.clone(),
        location: node.location,
    });
    let login = Some(login);
    Some(Database::Url { url, login })
}

enum Url<'a> {
    Sqlite,
    Server(ConnectionKind, Parts<'a>),
}

fn parse(text: &str) -> Result<Url<'_>, String> {
    let (scheme, rest) = text.split_once(':').unwrap_or((text, ""));
    let server =
        |kind, options, rest| split(kind, rest, options).map(|parts| Url::Server(kind, parts));
    match (ConnectionKind::of_scheme(scheme), rest.strip_prefix("//")) {
        (Some(ConnectionKind::Sqlite), _) => check_sqlite(rest).map(|()| Url::Sqlite),
        (Some(kind @ ConnectionKind::Postgres), Some(rest)) => server(kind, POSTGRES_OPTIONS, rest),
        (Some(kind @ ConnectionKind::Mysql), Some(rest)) => server(kind, MYSQL_OPTIONS, rest),
        (Some(kind @ (ConnectionKind::Amqp | ConnectionKind::Amqps)), Some(rest)) => {
            server(kind, &[], rest)
        }
        (Some(ConnectionKind::IbmMq), Some(rest))
            if !rest.contains("?channel=") && !rest.contains("&channel=") =>
        {
            Err(
                "An IBM MQ url needs its channel: ibmmq://USER@HOST:1414/QM1?channel=NAME."
                    .to_owned(),
            )
        }
        (Some(kind @ ConnectionKind::IbmMq), Some(rest)) => server(kind, IBM_MQ_OPTIONS, rest),
        _ if has_tags(scheme) => Err(NOT_LITERAL.to_owned()),
        _ => Err(format!("This is not a database's url. {FORMS}")),
    }
}

fn check_sqlite(rest: &str) -> Result<(), String> {
    let (path, options) = rest.split_once('?').unwrap_or((rest, ""));
    if matches!(path.trim_start_matches('/'), "" | ":memory:") {
        return Err("A SQLite url needs a file's path, such as sqlite:orders.db.".to_owned());
    }
    if !matches!(options, "" | "mode=rw" | "mode=rwc") {
        let problem = "A SQLite url takes no option but mode=rw or mode=rwc. Remove the others, \
                       or write a ? in the file's name as %3F.";
        return Err(problem.to_owned());
    }
    Ok(())
}

struct Parts<'a> {
    /// `user@host:port/database`.
    login: String,
    /// Empty, or from the `?` on.
    query: String,
    password: Option<&'a str>,
}

impl Parts<'_> {
    fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}{}", self.login, self.query)
    }

    /// What a password is stored under, so that it is sent to no other server and for no other user.
    fn whole_login(&self, kind: ConnectionKind) -> String {
        let options = self.query.trim_start_matches('?').split('&');
        let options = Vec::from_iter(options.filter(|option| {
            let name = option.split_once('=').map(|(name, _)| name);
            name.is_some_and(|name| LOGIN_OPTIONS.contains(&name))
        }));
        let mark = if options.is_empty() { "" } else { "?" };
        format!("{kind}://{}{mark}{}", self.login, options.join("&"))
    }

    fn decoded_password(&self) -> Result<Option<Secret>, String> {
        let decode = |as_written| {
            let decoded = percent_decode_str(as_written).decode_utf8().ok();
            let decoded = decoded.filter(|text| !text.contains('\0'));
            decoded.map(Secret::new).ok_or_else(|| MALFORMED.to_owned())
        };
        self.password.map(decode).transpose()
    }
}

/// Splits what follows `://`. People paste passwords without encoding them, so a password runs to
/// the last `@`, and a url in which that could be wrong is refused.
fn split<'a>(
    kind: ConnectionKind,
    text: &'a str,
    known_options: &[&str],
) -> Result<Parts<'a>, String> {
    let option = ["?password=", "&password="].iter().find_map(|key| {
        let (before, value) = text.split_once(key)?;
        let (password, after) = value.split_once('&').unwrap_or((value, ""));
        Some((before, password, after))
    });
    let (text, last_options) = option.map_or((text, ""), |(before, _, after)| (before, after));
    let (credentials, place) = text.rsplit_once('@').unwrap_or(("", text));
    let (user, inline) = match credentials.split_once(':') {
        Some((user, password)) => (user, Some(password)),
        None => (credentials, None),
    };
    let (address, query) = place.split_once('?').unwrap_or((place, ""));
    let (host, database) = address.split_once('/').unwrap_or((address, ""));
    let options = query.split('&').chain(last_options.split('&'));
    let options: Vec<_> = options.filter(|option| !option.is_empty()).collect();
    let password = inline.or(option.map(|(_, password, _)| password));

    let fixed = [user, host, password.unwrap_or_default()];
    if fixed.iter().chain(&options).any(|part| part.contains("{{")) || has_tags(host) {
        return Err(NOT_LITERAL.to_owned());
    }
    if fixed
        .iter()
        .any(|part| part.starts_with("${") && part.ends_with('}'))
    {
        return Err(NOT_EXPANDED.to_owned());
    }
    let at_may_be_in_path = inline
        .and_then(|password| password.split_once('/'))
        .is_some_and(|(_, path)| {
            let query = path.split_once('?');
            database.is_empty() || query.is_some_and(|(_, query)| query.contains('='))
        });
    // What is left of `user:1234 #rest@host` once YAML has taken its comment.
    let may_be_cut_short =
        credentials.is_empty() && host.contains(':') && database.is_empty() && !kind.is_broker();
    let is_host = |host| url::Url::parse(&format!("postgres://{host}/")).is_ok();
    let are_hosts = match kind {
        ConnectionKind::IbmMq => host.split(',').all(is_host),
        _ => is_host(host),
    };
    if at_may_be_in_path
        || may_be_cut_short
        || (inline.is_some() && option.is_some())
        || has_tags(user)
        || user.contains(['/', '?', '#', ' '])
        || place.contains(['#', '\n'])
        || !are_hosts
    {
        return Err(MALFORMED.to_owned());
    }
    let is_known = |option: &&str| {
        let name = option.split_once('=').map(|(name, _)| name);
        name.is_some_and(|name| known_options.contains(&name)) && !has_tags(option)
    };
    if known_options.is_empty() && !options.is_empty() {
        return Err("This url takes no options. Remove them, or percent-encode a question mark that is part of a password.".to_owned());
    }
    if !options.iter().all(is_known) {
        return Err(format!(
            "This url has an option that is not one of {}. Remove it, or percent-encode an \
             ampersand that is part of a password.",
            known_options.join(", ")
        ));
    }
    let at = if user.is_empty() { "" } else { "@" };
    let mark = if options.is_empty() { "" } else { "?" };
    Ok(Parts {
        login: format!("{user}{at}{address}"),
        query: format!("{mark}{}", options.join("&")),
        password,
    })
}
