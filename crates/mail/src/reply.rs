//! What went wrong in one exchange with the server, in words that are safe to show.

use std::{error::Error as _, io, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use lettre::transport::smtp::{
    Error,
    response::{Response, Severity},
};

use crate::compose::one_line;

const MAX_REPLY_CHARS: usize = 500;

pub(crate) enum Fault {
    /// The server's reply, with its code first.
    Refused(String),
    Silent(Duration),
    Tls(rustls::Error),
    /// No TCP connection was made.
    Unreachable(String),
    /// The connection ended, or the answer was not SMTP.
    Broken(String),
}

impl Fault {
    pub fn cause(&self) -> String {
        match self {
            Self::Refused(reply) => format!("the server replied \"{reply}\""),
            Self::Silent(limit) => format!("the server did not answer in {} s", limit.as_secs()),
            Self::Tls(error) => error.to_string(),
            Self::Unreachable(why) => why.clone(),
            Self::Broken(why) => format!("the server hung up or did not speak SMTP ({why})"),
        }
    }
}

/// Every exchange goes through here, so each has a time limit and none can show the password.
pub(crate) struct Listener {
    /// The password in each form in which it is sent, longest first.
    hidden: Vec<String>,
}

impl Listener {
    pub fn new(username: &str, password: Option<&str>) -> Self {
        let forms = password.map(|password| {
            vec![
                STANDARD_NO_PAD.encode(format!("\0{username}\0{password}")),
                STANDARD_NO_PAD.encode(password),
                password.to_owned(),
            ]
        });
        Self {
            hidden: forms.unwrap_or_default(),
        }
    }

    pub async fn hear<T>(
        &self,
        limit: Duration,
        exchange: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Fault> {
        match tokio::time::timeout(limit, exchange).await {
            Ok(outcome) => outcome.map_err(|error| self.fault(&error)),
            Err(_) => Err(Fault::Silent(limit)),
        }
    }

    /// lettre takes "go on" and "done" alike for success, though each command has just one of them.
    pub async fn expect(
        &self,
        expected: Severity,
        limit: Duration,
        exchange: impl Future<Output = Result<Response, Error>>,
    ) -> Result<(), Fault> {
        let reply = self.hear(limit, exchange).await?;
        if reply.code().severity == expected {
            return Ok(());
        }
        let said = format!(
            "{} {}",
            reply.code(),
            reply.first_line().unwrap_or_default()
        );
        Err(Fault::Broken(format!(
            "it said \"{}\" out of turn",
            self.safe(said)
        )))
    }

    fn fault(&self, error: &Error) -> Fault {
        // lettre wraps some of its errors twice.
        let source = std::iter::successors(error.source(), |error| (*error).source()).last();
        let text = self.safe(source.map_or_else(|| error.to_string(), ToString::to_string));
        if let Some(code) = error.status() {
            return Fault::Refused(format!("{code} {text}"));
        }
        let io = source.and_then(|source| source.downcast_ref::<io::Error>());
        if let Some(tls) = io.and_then(|io| io.get_ref()?.downcast_ref::<rustls::Error>()) {
            return Fault::Tls(tls.clone());
        }
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        match io.map(io::Error::kind) {
            None | Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof) => {
                Fault::Broken(text)
            }
            Some(_) => Fault::Unreachable(text),
        }
    }

    fn safe(&self, text: String) -> String {
        let hide = |text: String, form: &String| text.replace(form, "***");
        let text = one_line(&self.hidden.iter().fold(text, hide));
        text.chars().take(MAX_REPLY_CHARS).collect()
    }
}
