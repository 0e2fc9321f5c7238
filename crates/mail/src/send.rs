//! One mail, over one connection.

use std::{collections::HashSet, fmt::Display, time::Duration};

use lettre::{
    Address,
    transport::smtp::{
        authentication::{Credentials, Mechanism},
        client::AsyncSmtpConnection,
        commands::{Data, Mail, Quit, Rcpt},
        extension::{Extension, MailBodyParameter, MailParameter},
        response::Severity::{PositiveCompletion, PositiveIntermediate},
    },
};
use model::{Secret, SmtpSettings};

use crate::{
    Message, SendError, Step,
    address::parse_address,
    check_settings,
    compose::compose,
    connect::connect,
    reply::{Fault, Listener},
    settings::username,
};

const COMMAND_LIMIT: Duration = Duration::from_secs(20);
/// Servers scan a mail before they accept it, and giving up early would send it twice.
const MESSAGE_LIMIT: Duration = Duration::from_secs(60);
const QUIT_LIMIT: Duration = Duration::from_secs(1);
const ONLY_ASCII: &str = "the server takes only ASCII addresses";
const MECHANISMS: &[Mechanism] = &[Mechanism::Plain, Mechanism::Login];

/// At least one recipient was accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    pub accepted: Vec<String>,
    /// Each with the server's reply, or with why it is not an address.
    pub refused: Vec<(String, String)>,
}

impl Delivery {
    /// Who did not get the mail, and why.
    pub fn refusals(&self) -> Option<String> {
        let sentence = |(address, reply): &(String, String)| {
            format!(
                "Recipient {address} was refused: {}.",
                reply.trim_end_matches('.')
            )
        };
        self.refused
            .iter()
            .map(sentence)
            .reduce(|all, next| format!("{all} {next}"))
    }
}

/// Logs in if there is a password and the server takes one. A recipient that is refused or
/// malformed does not stop the others.
pub async fn send(
    settings: &SmtpSettings,
    password: Option<&Secret>,
    message: &Message,
) -> Result<Delivery, SendError> {
    let bad_setting =
        |cause: &str| SendError::new(Step::Settings, cause, "Edit the SMTP settings.");
    if let Some(problem) = check_settings(settings).first() {
        return Err(bad_setting(&problem.to_string()));
    }
    let sender = parse_address(&settings.sender_email).map_err(|cause| bad_setting(&cause))?;
    let password = password.map(Secret::expose).filter(|text| !text.is_empty());
    let listener = Listener::new(username(settings), password);
    let mut session = Session {
        connection: connect(settings, &listener).await?,
        listener,
        settings,
        password,
    };
    let outcome = session.deliver(&sender, message).await;
    // The outcome is settled, whatever the server makes of the farewell.
    let _ = tokio::time::timeout(QUIT_LIMIT, session.connection.command(Quit)).await;
    outcome
}

struct Session<'a> {
    connection: AsyncSmtpConnection,
    listener: Listener,
    settings: &'a SmtpSettings,
    password: Option<&'a str>,
}

impl Session<'_> {
    async fn deliver(
        &mut self,
        sender: &Address,
        message: &Message,
    ) -> Result<Delivery, SendError> {
        self.log_in().await?;

        let server = self.connection.server_info();
        let takes_utf8 = server.supports_feature(Extension::SmtpUtfEight);
        self.name_sender(sender, &message.to, takes_utf8).await?;
        let (accepted, refused) = self.name_recipients(&message.to, takes_utf8).await?;
        let advice = "Check the mail's size and content against the server's rules.";
        let data = compose(message, sender, &self.settings.sender_alias, &accepted)
            .map_err(|error| SendError::new(Step::Message, &error.to_string(), advice))?;
        let sent = self.transmit(&data).await;
        sent.map_err(|fault| SendError {
            during_data: true,
            ..self.explain(Step::Message, &fault, advice)
        })?;
        Ok(Delivery {
            accepted: accepted.iter().map(Address::to_string).collect(),
            refused,
        })
    }

    fn offers_log_in(&self) -> bool {
        let server = self.connection.server_info();
        server.get_auth_mechanism(MECHANISMS).is_some()
    }

    async fn log_in(&mut self) -> Result<(), SendError> {
        let Some(password) = self.password.filter(|_| self.offers_log_in()) else {
            return Ok(());
        };
        let user = username(self.settings);
        let credentials = Credentials::new(user.to_owned(), password.to_owned());
        let exchange = self.connection.auth(MECHANISMS, &credentials);
        let outcome = self
            .listener
            .expect(PositiveCompletion, COMMAND_LIMIT, exchange)
            .await;
        let advice = format!("Check the Sender Email Password, and the user name {user}.");
        outcome.map_err(|fault| self.explain(Step::LogIn, &fault, &advice))
    }

    async fn name_sender(
        &mut self,
        sender: &Address,
        to: &[String],
        takes_utf8: bool,
    ) -> Result<(), SendError> {
        let is_ascii = self.settings.sender_email.is_ascii();
        if !is_ascii && !takes_utf8 {
            let advice = "Use another Sender Email Address.";
            return Err(SendError::new(Step::Sender, ONLY_ASCII, advice));
        }
        let mut options = Vec::new();
        if takes_utf8 && !(is_ascii && to.iter().all(|address| address.is_ascii())) {
            options.push(MailParameter::SmtpUtfEight);
            // The headers have those addresses too, as they are.
            if (self.connection.server_info()).supports_feature(Extension::EightBitMime) {
                options.push(MailParameter::Body(MailBodyParameter::EightBitMime));
            }
        }
        let from = self.command(Mail::new(Some(sender.clone()), options)).await;
        let advice = "Check that this account may send from the Sender Email Address.";
        from.map_err(|fault| self.explain(Step::Sender, &fault, advice))
    }

    async fn name_recipients(
        &mut self,
        to: &[String],
        takes_utf8: bool,
    ) -> Result<(Vec<Address>, Vec<(String, String)>), SendError> {
        let advice = "Check the addresses, and that the server relays to them.";
        let (mut accepted, mut refused, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for text in to
            .iter()
            .map(|text| text.trim())
            .filter(|t| seen.insert(*t))
        {
            let why = match parse_address(text) {
                Err(_) => "not an email address".to_owned(),
                Ok(_) if !text.is_ascii() && !takes_utf8 => ONLY_ASCII.to_owned(),
                Ok(address) => match self.command(Rcpt::new(address.clone(), vec![])).await {
                    Ok(()) => {
                        accepted.push(address);
                        continue;
                    }
                    Err(fault) => match (self.explain(Step::Recipient, &fault, advice), fault) {
                        (error, Fault::Refused(reply)) if error.step == Step::Recipient => reply,
                        (error, _) => return Err(error),
                    },
                },
            };
            refused.push((text.to_owned(), why));
        }
        if accepted.is_empty() {
            let refusals = refused.iter().map(|(to, why)| format!("{to:?}: {why}"));
            let refusals = refusals.collect::<Vec<_>>().join("; ");
            let cause = match refusals.as_str() {
                "" => "the mail has no address".to_owned(),
                _ => format!("no address was accepted ({refusals})"),
            };
            return Err(SendError::new(Step::Recipient, &cause, advice));
        }
        Ok((accepted, refused))
    }

    async fn transmit(&mut self, data: &[u8]) -> Result<(), Fault> {
        let exchange = self.connection.command(Data);
        self.listener
            .expect(PositiveIntermediate, COMMAND_LIMIT, exchange)
            .await?;
        let exchange = self.connection.message(data);
        self.listener
            .expect(PositiveCompletion, MESSAGE_LIMIT, exchange)
            .await
    }

    async fn command(&mut self, command: impl Display) -> Result<(), Fault> {
        let exchange = self.connection.command(command);
        self.listener
            .expect(PositiveCompletion, COMMAND_LIMIT, exchange)
            .await
    }

    /// Some faults are not the doing of the step that met them.
    fn explain(&self, step: Step, fault: &Fault, advice: &str) -> SendError {
        let code = match fault {
            Fault::Refused(reply) => reply.get(..3),
            _ => None,
        };
        let (step, advice) = match code {
            None | Some("421") => (Step::Connection, "Check that the server is healthy."),
            Some("530" | "538") if self.connection.can_starttls() => {
                (Step::Tls, "Set Security to STARTTLS.")
            }
            Some("530") if self.password.is_none() => {
                (Step::LogIn, "Set the Sender Email Password.")
            }
            Some("530") if !self.offers_log_in() => (
                Step::LogIn,
                "Have the server offer a PLAIN or LOGIN log-in on this port.",
            ),
            Some(_) => (step, advice),
        };
        SendError::new(step, &fault.cause(), advice)
    }
}
