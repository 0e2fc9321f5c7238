//! Why a link ended, in words. The library prints its nested errors as Rust values.

use fe2o3_amqp::connection::{ConnectionStopReason, OpenError};
use fe2o3_amqp::link::{
    IllegalLinkStateError, LinkStateError, ReceiverAttachError, RecvError, SessionStopReason,
};
use fe2o3_amqp::session::{self, BeginError};
use fe2o3_amqp::transport;
use fe2o3_amqp::types::definitions;

const NO_REASON: &str = "it gave no reason";

pub trait Cause {
    fn words(&self) -> String;
}

impl Cause for str {
    fn words(&self) -> String {
        self.to_owned()
    }
}

impl Cause for std::io::Error {
    fn words(&self) -> String {
        self.to_string()
    }
}

/// What the broker said.
impl Cause for definitions::Error {
    fn words(&self) -> String {
        // Such as `amqp:resource-deleted`.
        let condition = serde_json::to_value(&self.condition).unwrap_or_default();
        let said = self.description.as_deref().or(condition.as_str());
        let said = said.unwrap_or(NO_REASON);
        said.trim_end_matches('.').to_owned()
    }
}

impl Cause for ConnectionStopReason {
    fn words(&self) -> String {
        match self {
            Self::ClosedWithError(said) | Self::RemoteClosedWithError(said) => said.words(),
            Self::Closed | Self::RemoteClosed => "the connection was closed".into(),
        }
    }
}

impl Cause for SessionStopReason {
    fn words(&self) -> String {
        match self {
            Self::EndedWithError(said) | Self::RemoteEndedWithError(said) => said.words(),
            Self::Ended | Self::RemoteEnded => "the session was ended".into(),
            Self::ConnectionStopped(reason) => reason.words(),
        }
    }
}

impl Cause for LinkStateError {
    fn words(&self) -> String {
        match self {
            Self::RemoteDetachedWithError(said) | Self::RemoteClosedWithError(said) => said.words(),
            Self::SessionStopped(reason) => reason.words(),
            Self::RemoteDetached | Self::RemoteClosed => NO_REASON.into(),
            other => other.to_string(),
        }
    }
}

impl Cause for IllegalLinkStateError {
    fn words(&self) -> String {
        match self {
            Self::SessionStopped(reason) => reason.words(),
            other => other.to_string(),
        }
    }
}

impl Cause for RecvError {
    fn words(&self) -> String {
        match self {
            Self::LinkStateError(state) => state.words(),
            other => other.to_string(),
        }
    }
}

impl Cause for ReceiverAttachError {
    fn words(&self) -> String {
        match self {
            Self::RemoteClosedWithError(said) => said.words(),
            Self::SessionStopped(reason) => reason.words(),
            other => other.to_string(),
        }
    }
}

impl Cause for OpenError {
    fn words(&self) -> String {
        match self {
            Self::Io(error) | Self::TransportError(transport::Error::Io(error)) => error.words(),
            Self::RemoteClosedWithError(said) => said.words(),
            other => other.to_string(),
        }
    }
}

impl Cause for BeginError {
    fn words(&self) -> String {
        match self {
            Self::RemoteEndedWithError(said) => said.words(),
            Self::ConnectionStopped(reason) => reason.words(),
            other => other.to_string(),
        }
    }
}

impl Cause for session::Error {
    fn words(&self) -> String {
        match self {
            Self::RemoteEndedWithError(said) => said.words(),
            Self::ConnectionStopped(reason) => reason.words(),
            other => other.to_string(),
        }
    }
}
