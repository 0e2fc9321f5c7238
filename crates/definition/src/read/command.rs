//! A command and its environment.

use std::rc::Rc;

use super::{fields::Keys, reader::Reader, scalar::NameRule};
use crate::{Command, EnvValue, Template, language::ROOTS, parameter_variable, yaml::Node};

/// Linux refuses a longer argument.
const MAX_SCRIPT_BYTES: usize = 127 * 1024;
const MAX_TAG_BYTES: usize = 200;

const SET_BY_REPRISE: &[&str] = &[
    "REPRISE_OUTPUT",
    "REPRISE_INSTANCE",
    "REPRISE_WORKFLOW",
    "REPRISE_TASK",
    "REPRISE_ATTEMPT",
    "REPRISE_DATE",
];

const SECRET_KEYS: Keys = Keys {
    owner: "an `env` value",
    known: &["secret"],
    unsupported: &[],
};

pub(super) fn read(
    reader: &mut Reader<'_>,
    node: &Node,
    env: Option<&Rc<Node>>,
) -> Option<Command> {
    let env = env.map_or(Some(Vec::new()), |env| read_env(reader, env));
    let script = reader.filled_text(node)?;
    if script.len() > MAX_SCRIPT_BYTES {
        let limit = MAX_SCRIPT_BYTES / 1024;
        return reader.refuse(
            node,
            format!("The command is over {limit} KiB. Move it to a file."),
        );
    }
    refuse_templates(reader, node, script);
    Some(Command {
        script: script.to_owned(),
        env: env?,
    })
}

fn read_env(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, EnvValue)>> {
    let entries = reader.entries(node, "names and values, such as `TZ: UTC`")?;
    let mut env = Vec::new();
    for (key, value) in entries {
        let name = reader.name(key, NameRule::Environment);
        if let Some(name) = name.filter(|name| is_taken(reader, name)) {
            reader.report(
                key,
                format!("Reprise sets `{name}` itself. Choose another name."),
            );
        }
        env.push(name.map(str::to_owned).zip(read_env_value(reader, value)));
    }
    env.into_iter().collect()
}

fn is_taken(reader: &Reader<'_>, name: &str) -> bool {
    let mut parameters = reader.parameters.keys();
    SET_BY_REPRISE.contains(&name)
        || (name.starts_with("PARAM_") && parameters.any(|p| parameter_variable(p) == name))
}

fn read_env_value(reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<EnvValue> {
    if node.scalar().is_some() {
        return reader.template(node).map(EnvValue::Text);
    }
    let fields = reader.fields(node, &SECRET_KEYS)?;
    let name = reader.required(&fields, "secret")?;
    let name = reader.name(name, NameRule::Secret)?;
    Some(EnvValue::Secret(name.to_owned()))
}

/// Braces are common in shell text (awk, Go templates), so a tag counts only if it is valid and
/// reads one of the workflow's own names.
fn refuse_templates(reader: &mut Reader<'_>, node: &Node, script: &str) {
    for (open, close) in [("{{", "}}"), ("{%", "%}")] {
        for (start, _) in script.match_indices(open) {
            let rest = &script[start..];
            let nearby = &rest[..rest.floor_char_boundary(MAX_TAG_BYTES)];
            let Some(tag) = nearby.find(close).map(|end| &rest[..end + 2]) else {
                continue;
            };
            if let Some(advice) = right_form(reader, tag) {
                let message = format!("Shell text is never a template. {advice}");
                reader.report_within(node, tag, message);
            }
        }
    }
}

fn right_form(reader: &Reader<'_>, tag: &str) -> Option<String> {
    let block_ends = ["", "{% endif %}", "{% endfor %}"];
    let compile = |end| Template::compile(&format!("{tag}{end}")).ok();
    let template = block_ends.into_iter().find_map(compile)?;
    template.references().iter().find_map(|reference| {
        let variable = match (reference.segment(0)?, reference.segment(1)) {
            ("params", Some(name)) => parameter_variable(name),
            (name, None) if reader.parameters.contains_key(name) => parameter_variable(name),
            ("instance", Some("date")) => "REPRISE_DATE".to_owned(),
            ("instance", Some("id")) => "REPRISE_INSTANCE".to_owned(),
            (root, Some(_)) if ROOTS.contains(&root) || root == "variables" => {
                let name = reference.path.last()?.to_uppercase().replace('-', "_");
                return Some(format!(
                    "Add env: {{ {name}: \"{{{{ {reference} }}}}\" }} to the task, and write \
                     \"${name}\" here."
                ));
            }
            _ => return None,
        };
        Some(format!(
            "Write \"${variable}\" in place of `{reference}` and its braces."
        ))
    })
}
