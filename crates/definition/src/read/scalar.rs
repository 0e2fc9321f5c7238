//! Single values. YAML's own types play no part: the key decides what its text means.

use std::{fmt::Display, ops::RangeInclusive, rc::Rc, time::Duration};

use jiff::{Span, SpanRelativeTo};
use model::grouped;

use super::{fields::Fields, reader::Reader};
use crate::{Expression, Template, yaml::Node};

const MAX_NAME_BYTES: usize = 100;
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Clone, Copy)]
pub(super) enum NameRule {
    Workflow,
    Task,
    Parameter,
    Variable,
    Environment,
    Secret,
    Connection,
    Binding,
}

impl NameRule {
    /// What it names, and the signs that it allows beside letters, digits and `_`.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Workflow => ("a workflow", "-."),
            Self::Task => ("a task", "-"),
            Self::Parameter => ("a parameter", "-"),
            Self::Variable => ("a variable", ""),
            Self::Environment => ("an environment variable", ""),
            Self::Secret => ("a secret", "-."),
            Self::Connection => ("a connection", "-."),
            Self::Binding => ("a `with` value", ""),
        }
    }
}

pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    parse_any_duration(text).filter(|it| *it <= MAX_DURATION)
}

fn parse_any_duration(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(signed).ok()
}

impl Reader<'_> {
    pub fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        match node.scalar() {
            _ if node.is_null() => {
                self.refuse(node, "A value is missing. Write one after the key.")
            }
            None => self.refuse(
                node,
                "Expected one value, not a list or keys. Put quotes around text that starts with \
                 a bracket or holds `: `.",
            ),
            text => text,
        }
    }

    pub fn filled_text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        match self.text(node)? {
            text if text.trim().is_empty() => self.refuse(node, "This is empty. Write a value."),
            text => Some(text),
        }
    }

    pub fn name<'n>(&mut self, node: &'n Node, rule: NameRule) -> Option<&'n str> {
        let name = self.filled_text(node)?;
        let (noun, signs) = rule.describe();
        let is_basic = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let starts_well = |c: char| is_basic(c) && !(signs.is_empty() && c.is_ascii_digit());
        if name.starts_with(starts_well) && name.chars().all(|c| is_basic(c) || signs.contains(c)) {
            if name.len() > MAX_NAME_BYTES {
                let advice = format!("Use up to {MAX_NAME_BYTES} characters.");
                return self.refuse(node, format!("This is too long to name {noun}. {advice}"));
            }
            return Some(name);
        }
        let first = match starts_well('0') {
            true => "a letter, a digit or `_`",
            false => "a letter or `_`",
        };
        let signs: String = signs.chars().map(|sign| format!(", `{sign}`")).collect();
        let message = format!(
            "{} cannot name {noun}. Start with {first}, and use up to {MAX_NAME_BYTES} of A-Z, \
             a-z, 0-9{signs} and `_`.",
            node.shown()
        );
        self.refuse(node, message)
    }

    /// The value of `key`, if it is given and spells one of `choices`.
    pub fn choice<T: Copy + Display>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        choices: &[T],
    ) -> Option<T> {
        let node = fields.get(key)?;
        let word = self.text(node)?;
        let words: Vec<_> = choices.iter().map(T::to_string).collect();
        let position = words.iter().position(|it| it.eq_ignore_ascii_case(word));
        if position.is_none() {
            let known = words.iter().map(String::as_str);
            self.unknown(node, &format!("a value of `{key}`"), known);
        }
        Some(choices[position?])
    }

    pub fn flag(&mut self, fields: &Fields<'_>, key: &str) -> Option<bool> {
        self.choice(fields, key, &[true, false])
    }

    pub fn count(&mut self, node: &Node, range: RangeInclusive<u64>) -> Option<u64> {
        let count = self.text(node)?.replace('_', "").parse().ok();
        count.filter(|count| range.contains(count)).or_else(|| {
            let (low, high) = (range.start(), grouped(*range.end()));
            let shown = node.shown();
            self.refuse(
                node,
                format!("{shown} is not a whole number from {low} to {high}."),
            )
        })
    }

    pub fn duration(&mut self, node: &Node) -> Option<Duration> {
        let problem = match parse_any_duration(self.text(node)?) {
            Some(duration) if duration <= MAX_DURATION => return Some(duration),
            Some(_) => "is too long. Write a duration of",
            None => {
                "is not a duration. Write a number and a unit, such as 500ms, 30s, 10m, 1h30m or 2d,"
            }
        };
        self.refuse(node, format!("{} {problem} up to 365d.", node.shown()))
    }

    pub fn template(&mut self, node: &Rc<Node>) -> Option<Template> {
        let compiled = Template::compile(self.text(node)?);
        self.compiled_template(node, compiled)
    }

    pub fn filled_template(&mut self, node: &Rc<Node>) -> Option<Template> {
        self.filled_text(node)?;
        self.template(node)
    }

    pub fn compiled_template(
        &mut self,
        node: &Rc<Node>,
        compiled: Result<Template, String>,
    ) -> Option<Template> {
        let template = self.accept(node, compiled)?;
        self.mention(node, template.references());
        Some(template)
    }

    pub fn expression(&mut self, node: &Rc<Node>) -> Option<Expression> {
        let source = self.filled_text(node)?.trim();
        if source.parse::<jiff::civil::Date>().is_ok() && source.contains('-') {
            let advice = format!("For the date, write \"'{source}'\".");
            return self.refuse(
                node,
                format!("As an expression this is a subtraction. {advice}"),
            );
        }
        let compiled = Expression::compile(source).map_err(|message| {
            let inner = source.strip_prefix("{{").and_then(|s| s.strip_suffix("}}"));
            let advice = match inner {
                _ if !source.contains("{{") => return message,
                Some(inner) if !node.sensitive && !inner.contains("{{") => inner.trim(),
                _ => "\"day \" ~ instance.date",
            };
            format!("This is an expression, not a template. Leave out the braces: `{advice}`.")
        });
        let expression = self.accept(node, compiled)?;
        self.mention(node, expression.references());
        Some(expression)
    }
}
