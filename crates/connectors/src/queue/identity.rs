//! What tells one message from another with the same body.

use std::borrow::Cow;

use model::loosely;

use super::message::Message;
use super::object::Object;

/// The value of `message_key`, if the message has it. By default that is its id.
pub fn id_of<'m>(message: &'m Message, message_key: Option<&str>) -> Option<Cow<'m, [u8]>> {
    let text = |text: &'m Option<String>| text.as_deref().map(|it| Cow::Borrowed(it.as_bytes()));
    match message_key {
        None | Some("message.id") => text(&message.id),
        Some("message.correlation_id") => text(&message.correlation_id),
        Some("message.timestamp") => text(&message.timestamp),
        Some(name) => match name.strip_prefix("message.properties.") {
            Some(property) => {
                let value = message.properties.get(property).filter(|it| !it.is_null());
                value.map(|it| Cow::Owned(it.to_string().into_bytes()))
            }
            None => member(&message.body, name).map(Cow::Borrowed),
        },
    }
}

fn member<'m>(body: &'m [u8], name: &str) -> Option<&'m [u8]> {
    let members = Object::parse(body).ok()?.0;
    let exact = members.iter().find(|(key, _)| key.0 == name);
    let found = exact.or_else(|| {
        members
            .iter()
            .find(|(key, _)| loosely(&key.0) == loosely(name))
    });
    Some(found?.1.get().as_bytes()).filter(|value| *value != b"null")
}
