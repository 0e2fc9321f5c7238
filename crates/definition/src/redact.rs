//! Takes passwords out of a file's text, so that the rest can be stored and shown.

use std::{collections::HashMap, rc::Rc};

use model::{Problem, Secret};

use crate::yaml::{Document, Node, location_after, problem};

/// A url that was written with a password.
pub(crate) struct UrlPassword {
    pub node: Rc<Node>,
    pub login: String,
    pub password: Secret,
    /// Before percent-decoding.
    pub as_written: Secret,
    pub url_without: String,
}

pub(crate) fn without_passwords(
    document: &Document<'_>,
    passwords: &[UrlPassword],
) -> Result<String, Vec<Problem>> {
    let urls: HashMap<_, _> = passwords
        .iter()
        .map(|found| (Rc::as_ptr(&found.node), found))
        .collect();
    let mut spellings: Vec<_> = passwords
        .iter()
        .flat_map(|found| [found.as_written.expose(), found.password.expose()])
        .filter(|password| !password.is_empty())
        .collect();
    spellings.sort_unstable();
    spellings.dedup();

    let mut source = String::with_capacity(document.text.len());
    let mut problems = Vec::new();
    let mut copied = 0;
    for node in &document.scalars {
        let between = &document.text[copied..node.bytes.start];
        push_comments(&mut source, between, &spellings);
        let written = &document.text[node.bytes.clone()];
        let value = node.scalar().unwrap_or_default().trim();
        let mut refuse = |message| problems.push(problem(node.location, message));
        match urls.get(&Rc::as_ptr(node)) {
            // Through an alias, the same text also serves as something other than a url.
            Some(url) if is_used_elsewhere(&document.root, url, passwords) => refuse(REPEATED),
            Some(url) if written.contains(value) => {
                source += &written.replacen(value, &url.url_without, 1);
            }
            Some(url) if written.starts_with(['"', '\'']) => {
                source += &serde_json::Value::from(url.url_without.as_str()).to_string();
            }
            Some(_) => refuse("Write a url that has a password on one line."),
            None if value.contains(['@', '='])
                && spellings.iter().any(|pw| has_in_url(value, pw)) =>
            {
                refuse(REPEATED)
            }
            None => source += written,
        }
        copied = node.bytes.end;
    }
    push_comments(&mut source, &document.text[copied..], &spellings);
    if problems.is_empty() {
        Ok(source)
    } else {
        Err(problems)
    }
}

const REPEATED: &str = "A database's password is repeated outside its `url`, where it would be \
    stored and shown. Take it out, and give a command the password as a secret: \
    env: { PGPASSWORD: { secret: NAME } }.";

fn is_used_elsewhere(root: &Rc<Node>, url: &UrlPassword, passwords: &[UrlPassword]) -> bool {
    let same = |other: &&UrlPassword| Rc::ptr_eq(&other.node, &url.node);
    url.node.anchored && root.occurrences(&url.node) > passwords.iter().filter(same).count()
}

fn has_in_url(text: &str, password: &str) -> bool {
    text.match_indices(password).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + password.len()..]);
        (before.ends_with(':') && after.starts_with('@'))
            || (before.ends_with("password=") && !after.starts_with(char::is_alphanumeric))
    })
}

/// A comment means nothing, so any url in it can lose its password, a former one too.
fn push_comments(source: &mut String, between: &str, passwords: &[&str]) {
    for line in between.split_inclusive('\n') {
        if !line.contains('#') {
            *source += line;
            continue;
        }
        let mut line = line.to_owned();
        for password in passwords {
            line = line.replace(&format!(":{password}@"), "@");
            line = line.replace(&format!("password={password}"), "password=");
        }
        push_without_passwords(source, &line, "");
    }
}

const STARS: &str = "***";

/// Any text, YAML or not, with stars for the passwords in its urls.
pub fn conceal_passwords(text: &str) -> String {
    let mut concealed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line.contains("://") {
            true => push_without_passwords(&mut concealed, line, STARS),
            false => concealed += line,
        }
    }
    concealed
}

/// Finds stars that [`conceal_passwords`] has left, which must not be taken for a password.
pub fn concealed_password(text: &str) -> Option<Problem> {
    let forms = [format!(":{STARS}@"), format!("password={STARS}")];
    let offset = forms.iter().find_map(|form| text.find(form))?;
    let message = "These stars stand for a password. Type it again, or take it out of the url to \
                   keep the stored one.";
    Some(problem(location_after(&text[..offset]), message))
}

fn push_without_passwords(source: &mut String, line: &str, stand_in: &str) {
    for (index, piece) in line.split("password=").enumerate() {
        let in_value = |c: char| c != '&' && !c.is_whitespace();
        if index == 0 {
            push_without_logins(source, piece, stand_in);
        } else {
            source.extend(["password=", stand_in]);
            push_without_logins(source, piece.trim_start_matches(in_value), stand_in);
        }
    }
}

fn push_without_logins(source: &mut String, text: &str, stand_in: &str) {
    for (index, piece) in text.split_inclusive("://").enumerate() {
        let colon = piece.find([':', '/', ' ']);
        match colon.zip(piece.rfind('@')) {
            Some((colon, at)) if index > 0 && colon < at && piece[colon..].starts_with(':') => {
                let kept = colon + usize::from(!stand_in.is_empty());
                source.extend([&piece[..kept], stand_in, &piece[at..]]);
            }
            _ => *source += piece,
        }
    }
}
