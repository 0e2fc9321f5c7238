use std::fmt;

/// The steps of sending a mail, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Settings,
    NameLookup,
    /// Reaching the server, its greeting, and staying connected.
    Connection,
    Tls,
    LogIn,
    Sender,
    Recipient,
    Message,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Settings => "settings",
            Self::NameLookup => "name look-up",
            Self::Connection => "connection",
            Self::Tls => "TLS",
            Self::LogIn => "log-in",
            Self::Sender => "sender",
            Self::Recipient => "recipient",
            Self::Message => "message",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SendError {
    pub step: Step,
    /// Names the step, gives the server's reply and says what to do. It never has the password.
    pub message: String,
    /// The server had taken the sender and a recipient, so this mail's content may be the cause.
    pub during_data: bool,
}

impl SendError {
    pub(crate) fn new(step: Step, cause: &str, advice: &str) -> Self {
        let cause = cause.trim_end_matches('.');
        let message = format!("The {step} step failed: {cause}. {advice}");
        Self {
            step,
            message,
            during_data: false,
        }
    }

    /// No other mail could have been sent either.
    pub fn is_about_the_server(&self) -> bool {
        !matches!(self.step, Step::Recipient | Step::Message)
    }
}
