//! Lists, and maps with their keys.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::reader::Reader;
use crate::yaml::{Content, Node};

const MERGE_KEY: &str = "<<";

pub(super) type Entry<'n> = (&'n Rc<Node>, &'n Rc<Node>);

/// The keys that one kind of map may have.
pub(super) struct Keys {
    pub owner: &'static str,
    pub known: &'static [&'static str],
}

pub(super) struct Fields<'n> {
    pub node: &'n Node,
    owner: &'static str,
    entries: Vec<Entry<'n>>,
    /// A key was refused. It may stand for a required one, whose absence is then no news.
    pub has_stray_key: bool,
}

impl<'n> Fields<'n> {
    pub fn entry(&self, key: &str) -> Option<Entry<'n>> {
        let mut entries = self.entries.iter().copied();
        entries.find(|(name, _)| name.scalar() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&'n Rc<Node>> {
        self.entry(key).map(|(_, value)| value)
    }
}

impl Reader<'_> {
    pub fn list<'n>(&mut self, node: &'n Node, of: &str) -> Option<&'n [Rc<Node>]> {
        match &node.content {
            Content::List(items) => Some(items),
            _ if node.is_null() => Some(&[]),
            _ => self.refuse(node, format!("Expected a list of {of}.")),
        }
    }

    /// A map's entries, with those of its `<<` keys merged in, and without repeats.
    pub fn entries<'n>(&mut self, node: &'n Node, expected: &str) -> Option<Vec<Entry<'n>>> {
        let pairs = match &node.content {
            Content::Map(pairs) => pairs.as_slice(),
            _ if node.is_null() => &[],
            _ => return self.refuse(node, format!("Expected {expected}.")),
        };
        let mut lines = HashMap::new();
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        for (key, value) in pairs {
            if let Some(line) = lines.insert(key.scalar(), key.location.line) {
                let shown = key.shown();
                self.report(
                    key,
                    format!("{shown} is repeated from line {line}. Keep one."),
                );
            } else if key.unquoted() == Some(MERGE_KEY) {
                for map in one_or_many(value) {
                    merged.extend(self.merged_entries(map));
                }
            } else {
                entries.push((key, value));
            }
        }
        let mut seen: HashSet<_> = lines.into_keys().collect();
        entries.extend(
            merged
                .into_iter()
                .filter(|(key, _)| seen.insert(key.scalar())),
        );
        Some(entries)
    }

    fn merged_entries<'n>(&mut self, map: &'n Node) -> Vec<Entry<'n>> {
        let entries = self.entries(map, "an alias of keys to merge, such as `<<: *defaults`");
        entries.unwrap_or_default()
    }

    pub fn fields<'n>(&mut self, node: &'n Node, keys: &Keys) -> Option<Fields<'n>> {
        let Keys { owner, known } = *keys;
        let expected = format!("the keys of {owner}: `{}`", known.join("`, `"));
        let mut entries = self.entries(node, &expected)?;
        let given = entries.len();
        entries.retain(|(key, _)| {
            let name = key.scalar().unwrap_or_default();
            if let Some(advice) = advice_on(name, known) {
                self.report(key, format!("`{name}` is not a key of {owner}. {advice}"));
            } else if !known.contains(&name) {
                self.unknown(key, &format!("a key of {owner}"), known.iter().copied());
            }
            known.contains(&name)
        });
        Some(Fields {
            node,
            owner,
            has_stray_key: entries.len() < given,
            entries,
        })
    }

    pub fn required<'n>(&mut self, fields: &Fields<'n>, key: &str) -> Option<&'n Rc<Node>> {
        let value = fields.get(key);
        if value.is_none() && !fields.has_stray_key {
            let owner = fields.owner;
            self.report(
                fields.node,
                format!("`{key}` is missing: {owner} needs it."),
            );
        }
        value
    }

    /// The first of `keys` that is given. Giving several, or none, is a problem.
    pub fn one_of<'n, 'k>(
        &mut self,
        fields: &Fields<'n>,
        keys: &[&'k str],
    ) -> Option<(&'k str, &'n Rc<Node>)> {
        let owner = fields.owner;
        let mut given = keys
            .iter()
            .filter_map(|key| Some((*key, fields.entry(key)?)));
        let Some((first, (_, value))) = given.next() else {
            if !fields.has_stray_key {
                let keys = keys.join("` or `");
                self.report(
                    fields.node,
                    format!("`{keys}` is missing: {owner} needs one."),
                );
            }
            return None;
        };
        for (other, (node, _)) in given {
            let clash = format!("Keep one of `{first}` and `{other}`: {owner} cannot have both.");
            self.report(node, clash);
        }
        Some((first, value))
    }

    /// Reports each of `keys` that is given. `why` goes on from the key's name.
    pub fn forbid(&mut self, fields: &Fields<'_>, keys: &[&str], why: &str) {
        for key in keys {
            if let Some((node, _)) = fields.entry(key) {
                self.report(node, format!("`{key}` {why}"));
            }
        }
    }
}

/// For keys that are no slips of the pen, and so have no nearest key.
fn advice_on(key: &str, known: &[&str]) -> Option<&'static str> {
    match key {
        _ if known.contains(&key) => None,
        "depends_on" | "needs" | "dependencies" if known.contains(&"after") => {
            Some("Did you mean `after`?")
        }
        "timeout" if known.contains(&"stable_for") || known.contains(&"approvers") => {
            Some("It goes on the task, beside `name`.")
        }
        _ => None,
    }
}

/// A list's items, or else the node alone.
pub(super) fn one_or_many(node: &Rc<Node>) -> &[Rc<Node>] {
    match &node.content {
        Content::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}
