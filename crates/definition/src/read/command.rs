//! A command and its environment.

use std::rc::Rc;

use super::{fields::Keys, reader::Reader, scalar::NameRule, stray_tags};
use crate::{Command, EnvValue, parameter_variable, yaml::Node};

/// Linux refuses a longer argument.
const MAX_SCRIPT_BYTES: usize = 127 * 1024;

const SET_BY_REPRISE: &[&str] = &[
    "REPRISE_OUTPUT",
    "REPRISE_INSTANCE",
    "REPRISE_WORKFLOW",
    "REPRISE_TASK",
    "REPRISE_ATTEMPT",
    "REPRISE_DATE",
    crate::FILES_VARIABLE,
];

const SECRET_KEYS: Keys = Keys {
    owner: "an `env` value",
    known: &["secret"],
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
    super::listed_files::refuse_stray_paths(reader, node, script);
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
    reader.note_use(crate::UseKind::Secret, name);
    let name = reader.name(name, NameRule::Secret)?;
    Some(EnvValue::Secret(name.to_owned()))
}

fn refuse_templates(reader: &mut Reader<'_>, node: &Node, script: &str) {
    for (tag, reference) in stray_tags::find(reader, script) {
        let variable = match (reference.segment(0), reference.segment(1)) {
            (Some("params"), Some(name)) | (Some(name), None) => Some(parameter_variable(name)),
            (Some("instance"), Some("date")) => Some("REPRISE_DATE".to_owned()),
            (Some("instance"), Some("id")) => Some("REPRISE_INSTANCE".to_owned()),
            _ => None,
        };
        let advice = match variable {
            Some(variable) => {
                format!("Write \"${variable}\" in place of `{reference}` and its braces.")
            }
            None => {
                let name = stray_tags::short_name(&reference).to_uppercase();
                format!(
                    "Add env: {{ {name}: \"{{{{ {reference} }}}}\" }} to the task, and write \
                     \"${name}\" here."
                )
            }
        };
        let message = format!("Shell text is never a template. {advice}");
        reader.report_within(node, tag, message);
    }
}
