//! The link to a database server: no call on it waits for ever, and its failures have classes.

use std::fmt::Display;
use std::io::ErrorKind;
use std::time::Duration;

use model::Failure;
use tokio::time::{sleep, timeout};

use crate::fault::{refused, target_lost};

const ANSWER_WAIT: Duration = Duration::from_secs(10);
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
/// A slow link looks the same as a broken one for a while.
const MAX_STALLED_PROBES: u32 = 4;
/// A server that turns probes away is alive, but says nothing of the session.
const MAX_REFUSED_PROBES: u32 = 12;
const CLOSE_WAIT: Duration = Duration::from_secs(1);
const END_THE_HOLDER: &str = "End the transaction that holds it.";

/// Reaches one session from another connection.
pub trait Probe: Sync {
    /// `None` if the session is gone.
    fn is_waiting_for_us(&self) -> impl Future<Output = sqlx::Result<Option<bool>>> + Send;

    fn end_session(&self) -> impl Future<Output = sqlx::Result<()>> + Send;
}

/// The driver sets no keep-alive on its socket, so a call that takes long is checked on from
/// another connection.
pub struct Watch<P> {
    pub probe: P,
    /// A call has begun and not ended, so the server may still be at work on it.
    is_in_call: bool,
}

impl<P: Probe> Watch<P> {
    pub fn new(probe: P) -> Self {
        Self {
            probe,
            is_in_call: false,
        }
    }

    pub async fn over<T>(
        &mut self,
        call: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        self.is_in_call = true;
        // The probe is large, and is made only for a call that has to wait.
        let lost = async { Box::pin(self.until_lost()).await };
        let answer = tokio::select! {
            biased;
            answer = call => answer,
            error = lost => return Err(error),
        };
        self.is_in_call = false;
        answer
    }

    async fn until_lost(&self) -> sqlx::Error {
        let (mut stalled, mut refused) = (0, 0);
        while stalled < MAX_STALLED_PROBES && refused < MAX_REFUSED_PROBES {
            sleep(PROBE_INTERVAL).await;
            match promptly(self.probe.is_waiting_for_us()).await {
                Ok(Some(false)) => (stalled, refused) = (0, 0),
                Err(sqlx::Error::Database(_)) => refused += 1,
                Ok(Some(true)) => stalled += 1,
                Ok(None) | Err(_) => stalled += 2,
            }
        }
        silence("the connection fell silent".into())
    }

    /// A server that waits for a lock does not notice a closed socket, so it is told to stop.
    pub async fn close(self, connection: impl sqlx::Connection) {
        let close = async move {
            if !self.is_in_call {
                return connection.close().await;
            }
            drop(connection);
            self.probe.end_session().await
        };
        // Whatever happens, the socket is gone, and no commit can follow.
        let _ = timeout(CLOSE_WAIT, close).await;
    }
}

/// For a call that waits for no lock, such as a log-in.
pub async fn promptly<T>(call: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let late = |_| silence(format!("no answer in {} s", ANSWER_WAIT.as_secs()));
    timeout(ANSWER_WAIT, call).await.map_err(late)?
}

pub fn silence(cause: String) -> sqlx::Error {
    sqlx::Error::Io(std::io::Error::new(ErrorKind::TimedOut, cause))
}

/// `server` is its kind and its address.
pub fn lost(server: &str, cause: impl Display) -> Failure {
    target_lost(format!(
        "{server} cannot be reached, or dropped the connection: {cause}. Check that it is \
         running, and the url."
    ))
}

pub fn kept_waiting(server: &str, said: &str) -> Failure {
    target_lost(format!(
        "{server} kept the load waiting for a lock: {said}. {END_THE_HOLDER}"
    ))
}

/// Whether [`kept_waiting`] made it.
pub fn is_lock_wait(failure: &Failure) -> bool {
    failure.message.ends_with(END_THE_HOLDER)
}

pub fn no_log_in(server: &str, said: &str) -> Failure {
    refused(format!(
        "{server} refused the log-in: {said}. Check the user and the password."
    ))
}

/// For an error that is not the server's own reply.
pub fn broken(server: &str, error: &sqlx::Error) -> Failure {
    let insecure = |cause: &dyn Display| {
        refused(format!(
            "{server} cannot be reached with these TLS settings: {cause}. Check the TLS mode and \
             the certificates, and that the server's certificate names the url's host."
        ))
    };
    match error {
        sqlx::Error::Io(cause) => match cause.kind() {
            ErrorKind::UnexpectedEof => lost(server, "the connection was closed"),
            // This is how the TLS library reports a handshake that failed.
            ErrorKind::InvalidData => insecure(cause),
            _ => lost(server, cause),
        },
        sqlx::Error::Tls(cause) => insecure(cause),
        sqlx::Error::Protocol(cause) if !cause.contains("authentication") => lost(server, cause),
        // These can quote a character of the password.
        sqlx::Error::Configuration(_) => refused(format!(
            "{server} cannot be used with these settings. Check the url, the password and the \
             client's certificate and key."
        )),
        _ => refused(format!("{server} cannot be used: {error}. Check the url.")),
    }
}
