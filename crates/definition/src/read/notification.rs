//! A mail that a workflow sends.

use std::rc::Rc;

use super::{
    fields::{Keys, one_or_many},
    reader::Reader,
};
use crate::{Notification, Template, yaml::Node};

const KEYS: Keys = Keys {
    owner: "a notification",
    known: &["to", "subject", "body"],
};

pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Notification> {
    let fields = reader.fields(node, &KEYS)?;
    let to = reader.required(&fields, "to");
    let to = to.and_then(|node| read_recipients(reader, "to", node));
    let subject = reader.required(&fields, "subject");
    let subject = subject.and_then(|node| reader.filled_template(node));
    let body = match fields.get("body") {
        Some(body) if !body.is_null() => reader.template(body),
        _ => Some(Template::from_literal("")),
    };
    Some(Notification {
        to: to?,
        subject: subject?,
        body: body?,
    })
}

pub(super) fn read_recipients(
    reader: &mut Reader<'_>,
    key: &str,
    node: &Rc<Node>,
) -> Option<Vec<Template>> {
    let mut to = Vec::new();
    for item in one_or_many(node) {
        let template = reader.template(item)?;
        let Some(list) = template.literal() else {
            to.push(template);
            continue;
        };
        for address in list.split(',').map(str::trim).filter(|a| !a.is_empty()) {
            match mail::check_address(address) {
                Err(_) if item.sensitive => reader.report(item, "This is not an email address."),
                Err(message) => reader.report_within(item, address, message),
                Ok(()) => {}
            }
            to.push(Template::from_literal(address));
        }
    }
    if to.is_empty() {
        return reader.refuse(
            node,
            format!("`{key}` is empty. Give at least one address."),
        );
    }
    Some(to)
}
