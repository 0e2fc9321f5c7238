//! SQL text with the values that it binds, and the `sql` task.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    database,
    fields::{Fields, Keys},
    reader::Reader,
    scalar::NameRule,
    stray_tags,
};
use crate::{
    Sql, Value,
    database::{Binding, With},
    language::scalar,
    sql_text,
    yaml::Node,
};

const CUT_AT_COMMA: &str =
    "Between braces YAML ends a value at a comma, so put quotes around an expression that has one.";

const KEYS: Keys = Keys {
    owner: "a `sql` task",
    known: &["connection", "url", "run", "with", "transaction"],
};

pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Sql> {
    let fields = reader.fields(node, &KEYS)?;
    let database = reader.one_of(&fields, &["connection", "url"]);
    let database = database.and_then(|(key, node)| database::read(reader, key, node));
    let transaction = reader.flag(&fields, "transaction");
    let mut binder = Binder::default();
    binder.read_with(reader, &fields);
    let run = reader.required(&fields, "run")?;
    let run = binder.statements(reader, run)?;
    Some(Sql {
        with: binder.finish(reader),
        database: database?,
        run,
        transaction: transaction.unwrap_or(true),
    })
}

/// Reads one task's `with` and its SQL text, and checks each against the other.
#[derive(Default)]
pub(super) struct Binder {
    with: With,
    /// The key of each name under `with`, even if its value was refused.
    given: BTreeMap<String, Rc<Node>>,
    needed: Vec<(String, Rc<Node>)>,
    used: BTreeSet<String>,
    /// Some text was refused, so what it uses is not known.
    has_gap: bool,
}

impl Binder {
    pub fn read_with(&mut self, reader: &mut Reader<'_>, fields: &Fields<'_>) {
        let expected = "names and values, such as `day: \"{{ instance.date }}\"`";
        let entries = fields.get("with");
        let entries = entries.and_then(|node| reader.entries(node, expected));
        for (key, value) in entries.unwrap_or_default() {
            let Some(name) = reader.name(key, NameRule::Binding) else {
                continue;
            };
            if let Some(other) = self.given.insert(name.to_owned(), key.clone()) {
                let line = other.location.line;
                reader.report(key, format!("Line {line} gives `{name}` too. Keep one."));
            }
            let binding = read_binding(reader, value);
            self.with.extend(binding.map(|it| (name.to_owned(), it)));
        }
    }

    /// Text that a database will run.
    pub fn statements(&mut self, reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<String> {
        let text = self.text(reader, node)?;
        let found = sql_text::placeholders(text);
        self.need(found.certain, node);
        self.used.extend(found.possible);
        Some(text.to_owned())
    }

    /// Text that Reprise works out for each row.
    pub fn expression(&mut self, reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<String> {
        if node
            .unquoted()
            .is_some_and(|text| text.eq_ignore_ascii_case("null"))
        {
            return Some("NULL".to_owned());
        }
        let text = self.text(reader, node)?;
        let parsed = expression::Expression::parse(text).map_err(|error| {
            let is_open = text.matches('(').count() > text.matches(')').count();
            match node.unquoted() {
                Some(_) if is_open => format!("{error} {CUT_AT_COMMA}"),
                _ => error.to_string(),
            }
        });
        self.has_gap |= parsed.is_err();
        let parsed = reader.accept(node, parsed)?;
        self.need(parsed.parameters().into_iter().map(str::to_owned), node);
        Some(text.to_owned())
    }

    fn need(&mut self, names: impl IntoIterator<Item = String>, node: &Rc<Node>) {
        for name in names {
            self.used.insert(name.clone());
            self.needed.push((name, node.clone()));
        }
    }

    fn text<'n>(&mut self, reader: &mut Reader<'_>, node: &'n Node) -> Option<&'n str> {
        let text = reader.filled_text(node);
        let text = text.filter(|text| !refuse_templates(reader, node, text));
        self.has_gap |= text.is_none();
        text.map(str::trim)
    }

    pub fn finish(self, reader: &mut Reader<'_>) -> With {
        let missing = self.needed.iter();
        let missing = missing.filter(|(name, _)| !self.given.contains_key(name));
        let mut is_whole = !self.has_gap;
        for (name, node) in missing {
            // A misspelt name is one mistake, and not two.
            is_whole = false;
            let advice = match self.given.keys().find(|given| !self.used.contains(*given)) {
                Some(unused) => format!("Did you mean `:{unused}`?"),
                None => format!("Add with: {{ {name}: VALUE }}."),
            };
            let message = format!("`:{name}` has no value. {advice}");
            reader.report_within(node, &format!(":{name}"), message);
        }
        for (name, key) in self.given.iter().filter(|_| is_whole) {
            if !self.used.contains(name) {
                let advice = format!("Write :{name} in the SQL, with no quotes around it");
                reader.report(
                    key,
                    format!("Nothing uses `{name}`. {advice}, or remove it."),
                );
            }
        }
        self.with
    }
}

fn read_binding(reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<Binding> {
    if node.is_null() {
        return Some(Binding::Fixed(Value::Null));
    }
    let template = reader.template(node)?;
    Some(match (template.literal(), node.unquoted()) {
        (Some(_), Some(unquoted)) => Binding::Fixed(scalar(unquoted)),
        (Some(text), None) => Binding::Fixed(text.into()),
        (None, _) => template
            .lone_expression()
            .map_or(Binding::Text(template), Binding::Typed),
    })
}

/// Returns whether there was one.
fn refuse_templates(reader: &mut Reader<'_>, node: &Node, text: &str) -> bool {
    let tags = stray_tags::find(reader, text);
    for (tag, reference) in &tags {
        let name = stray_tags::short_name(reference);
        let root = if reference.path.len() == 1 {
            "params."
        } else {
            ""
        };
        let message = format!(
            "SQL text is never a template. Write :{name} here, with no quotes around it, and add \
             with: {{ {name}: \"{{{{ {root}{reference} }}}}\" }}."
        );
        reader.report_within(node, tag, message);
    }
    !tags.is_empty()
}
