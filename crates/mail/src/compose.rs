use lettre::{
    Address,
    address::Envelope,
    message::{
        Mailbox, Mailboxes,
        header::{self, ContentType},
    },
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub to: Vec<String>,
    pub subject: String,
    /// Plain text.
    pub body: String,
    /// The Message-ID up to its `@`. Keep it across retries, so that a repeat can be recognised.
    pub id: String,
}

/// The bytes that follow `DATA`.
pub(crate) fn compose(
    message: &Message,
    sender: &Address,
    alias: &str,
    to: &[Address],
) -> Result<Vec<u8>, lettre::error::Error> {
    let alias = Some(alias.trim().to_owned()).filter(|alias| !alias.is_empty());
    let mailboxes: Mailboxes = to.iter().cloned().map(Mailbox::from).collect();
    let in_id = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let id = message.id.replace(|c| !in_id(c), "-");
    let mail = lettre::Message::builder()
        .envelope(Envelope::new(Some(sender.clone()), to.to_vec())?)
        .from(Mailbox::new(alias, sender.clone()))
        .header(header::To::from(mailboxes))
        .subject(one_line(&message.subject))
        .message_id(Some(format!("<{id}@{}>", sender.domain())))
        .header(header::MIME_VERSION_1_0)
        .header(ContentType::TEXT_PLAIN)
        .body(message.body.replace("\r\n", "\n").replace('\r', "\n"))?;
    Ok(mail.formatted())
}

pub(crate) fn one_line(text: &str) -> String {
    let pieces = text
        .split(char::is_control)
        .filter(|piece| !piece.is_empty());
    pieces.collect::<Vec<_>>().join(" ")
}
